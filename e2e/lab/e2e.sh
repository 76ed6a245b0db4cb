#!/usr/bin/env bash
# Runs the end-to-end tests: on the lab, or on the current KUBECONFIG if KAFKATEST_BOOTSTRAP_SERVERS and
# KAFKATEST_IMAGE are set. A lab that it started is removed afterwards.
#
#   e2e.sh [WORD]   only the tests whose name holds WORD
#
# With KAFKATEST_TIMED set, they are optimised and run one at a time.
source "$(dirname "$0")/common.sh"
cd "$ROOT"

if [[ ${KAFKATEST_TIMED:-} ]]; then PROFILE=release FOLDER=release THREADS=1; else PROFILE=dev FOLDER=debug THREADS=5; fi
CARGO_TEST=(cargo test --offline --locked --profile "$PROFILE" --test e2e --)
TESTS=("${CARGO_TEST[@]}" --test-threads="$THREADS" "$@")

# All fetching happens here, because the lab's network has no way out.
build() {
  cargo fetch --locked
  cargo test --locked --profile "$PROFILE" --test e2e --no-run
}

fetch_tools() { "$LAB/install.sh" kafka lua promtool && KAFKA_VERSION=3.9.1 "$LAB/install.sh" kafka; }

# The tests start these, and share them to the end.
# shellcheck disable=SC2329 # A trap calls it.
stop_private_kafkas() { for port in 29090 30090 31090 32090; do KAFKA_PORT=$port "$LAB/kafka.sh" down; done; }

if [[ ${KAFKATEST_BOOTSTRAP_SERVERS:-}${KAFKATEST_IMAGE:-} ]]; then
  [[ ${KAFKATEST_BOOTSTRAP_SERVERS:-} && ${KAFKATEST_IMAGE:-} ]] ||
    die "set both KAFKATEST_BOOTSTRAP_SERVERS and KAFKATEST_IMAGE for your own cluster, or neither for the lab"
  { has kubectl && has helm; } || die "the tests need kubectl and helm on PATH"
  fetch_tools
  build
  trap stop_private_kafkas EXIT
  "${TESTS[@]}"
  exit
fi

"$LAB/lab.sh" check
{ "$LAB/lab.sh" install && fetch_tools; } &
installing=$!
trap wait EXIT
build
wait $installing

if "$LAB/lab.sh" running; then trap stop_private_kafkas EXIT; else trap '"$LAB/lab.sh" down' EXIT; fi
"$LAB/lab.sh" up
# The demo's operator serves every namespace, and would run the tests' resources too.
"$LAB/lab.sh" exec helm uninstall kafkatest -n kafkatest-system --ignore-not-found --wait >/dev/null
"$LAB/lab.sh" image "${CARGO_TARGET_DIR:-target}/$FOLDER/kafkatest"
if (($#)); then
  "$LAB/lab.sh" exec "${TESTS[@]}"
  exit
fi

if [[ -z ${KAFKATEST_FULL:-} ]]; then
  listed=$("${CARGO_TEST[@]}" --list 2>/dev/null)
  while read -r name; do
    [[ $listed == *"$name: test"* ]] || die "e2e/tests/full_suite_only.txt names no test: $name"
    CARGO_TEST+=(--skip "$name")
    TESTS+=(--skip "$name")
  done < <(grep '^\w' e2e/tests/full_suite_only.txt)
fi

# These take turns on one Kafka and mostly wait, so beside the others they would hold every thread.
outages() {
  local status=0
  KAFKATEST_PRIVATE_PORT=32090 "$LAB/lab.sh" exec "${CARGO_TEST[@]}" --test-threads=1 outages:: >"$STATE/kube/outages.log" 2>&1 || status=$?
  KAFKA_PORT=32090 "$LAB/kafka.sh" down
  return $status
}
outages &
lane=$! status=0
"$LAB/lab.sh" exec "${TESTS[@]}" --skip outages:: 2>&1 | tee "$STATE/kube/e2e.log" || status=$?
wait $lane || status=$?
cat "$STATE/kube/outages.log"
# A CI log may keep only its end, so each failure's message is repeated there.
grep -h -A3 ' panicked at ' "$STATE/kube/e2e.log" "$STATE/kube/outages.log" | cut -c-900 || true
exit $status
