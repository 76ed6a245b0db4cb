#!/usr/bin/env bash
# Runs the end-to-end tests: on the lab, or on the current KUBECONFIG if KAFKATEST_BOOTSTRAP_SERVERS and
# KAFKATEST_IMAGE are set. Where the lab cannot run, it starts only Kafka. It removes what it started, and lists the
# tests that it leaves out.
#
#   e2e.sh [WORD]   only the tests whose name holds WORD
#
# With KAFKATEST_TIMED set, they are optimised and run one at a time.
source "$(dirname "$0")/common.sh"
cd "$ROOT"

if [[ ${KAFKATEST_TIMED:-} ]]; then PROFILE=release FOLDER=release THREADS=1; else PROFILE=dev FOLDER=debug THREADS=5; fi
CARGO_TEST=(cargo test --offline --locked --profile "$PROFILE" --test e2e --)
# Of the Kafka that the tests share when there is no lab.
SHARED_PORT=29990

# Sets PLACE, the PARTS to install, and the needs in needs.txt that are UNMET there, with the reason WHY.
choose_place() {
  PARTS=(kafka openssl lua promtool)
  if [[ ${KAFKATEST_BOOTSTRAP_SERVERS:-}${KAFKATEST_IMAGE:-} ]]; then
    [[ ${KAFKATEST_BOOTSTRAP_SERVERS:-} && ${KAFKATEST_IMAGE:-} ]] ||
      die "set both KAFKATEST_BOOTSTRAP_SERVERS and KAFKATEST_IMAGE for your own cluster, or neither for the lab"
    { has kubectl && has helm; } || die "the tests need kubectl and helm on PATH"
    PLACE=cluster UNMET=lab WHY="they need the lab, and KAFKATEST_IMAGE asks for your own cluster"
  elif WHY=$(refusal "$LAB/lab.sh" check); then
    PLACE=loopback UNMET='lab|kubernetes' PARTS=(kafka openssl)
  else
    PLACE=lab UNMET=''
  fi
}

# All fetching happens in these two, because the lab's network has no way out.
fetch_tools() {
  if [[ $PLACE == lab ]]; then "$LAB/lab.sh" install; fi
  "$LAB/install.sh" "${PARTS[@]}"
  KAFKA_VERSION=3.9.1 "$LAB/install.sh" kafka
}

build() {
  cargo fetch --locked
  cargo test --locked --profile "$PROFILE" --test e2e --no-run
}

# list ARG...: prints the names of the tests that match these arguments.
list() { "${CARGO_TEST[@]}" --list "$@" 2>/dev/null | sed -n 's/: test$//p'; }

# selected ARG...: the same, without the ignored tests unless the arguments ask for them.
selected() {
  if [[ " $* " == *ignored\ * ]]; then list "$@"; else comm -23 <(list "$@" | sort) <(list --ignored | sort); fi
}

# needing REGEX: prints the names on those lines of needs.txt whose need matches.
needing() { awk -v need="^($1)\$" 'NF && $1 ~ need {print $2}' e2e/tests/needs.txt; }

full_suite_only() { grep '^\w' e2e/tests/full_suite_only.txt; }

# Adds to CARGO_TEST a --skip for each line of its input.
skip() { while read -r name; do CARGO_TEST+=(--skip "$name"); done; }

select_tests() {
  local all name wanted left_out
  all=$(list)
  for name in $(full_suite_only) $(needing '[a-z]+'); do
    [[ $all == *"$name"* ]] || die "needs.txt or full_suite_only.txt in e2e/tests names no test: $name"
  done
  if (($# == 0)) && [[ -z ${KAFKATEST_FULL:-} ]]; then skip < <(full_suite_only); fi

  [[ $UNMET ]] || return 0
  wanted=$(selected "$@")
  left_out=$(grep -F "$(needing "$UNMET")" <<<"$wanted") || return 0
  leave_out "$(grep -c . <<<"$left_out") of $(grep -c . <<<"$wanted") end-to-end tests
  ${left_out//$'\n'/$'\n'  }" "$WHY"
  [[ $left_out != "$wanted" ]] || die "no test is left to run"
  skip < <(needing "$UNMET")
}

# shellcheck disable=SC2329 # A trap calls it.
clean_up() {
  # The tests start these, and share them to the end.
  for port in 29190 30090 31090 $SHARED_PORT; do loopback_kafka "$port" down; done
  if [[ $started_lab ]]; then "$LAB/lab.sh" down; fi
  rm -rf "$logs"
}

start_lab() {
  "$LAB/lab.sh" running || started_lab=yes
  "$LAB/lab.sh" up
  # The demo's operator serves every namespace, and would run the tests' resources too.
  "$LAB/lab.sh" exec helm uninstall kafkatest -n kafkatest-system --ignore-not-found --wait >/dev/null
  "$LAB/lab.sh" image "${CARGO_TARGET_DIR:-target}/$FOLDER/kafkatest"
  CARGO_TEST=("$LAB/lab.sh" exec "${CARGO_TEST[@]}")
}

start_loopback() {
  loopback_kafka $SHARED_PORT up 3
  KAFKATEST_BOOTSTRAP_SERVERS=$(brokers 127.0.0.1 $SHARED_PORT)
  # No test may find the user's own cluster.
  export KAFKATEST_BOOTSTRAP_SERVERS KUBECONFIG=/dev/null
}

# The outages take turns on one Kafka and mostly wait, so beside the others they would hold every thread. The test of
# disruptions is the longest, and among the others it would start late and end last.
outages() { "${CARGO_TEST[@]}" --test-threads=1 outages:: operator::disruption:: >"$logs/outages" 2>&1; }

run_all() {
  local lane status=0
  outages &
  lane=$!
  "${CARGO_TEST[@]}" --test-threads="$THREADS" --skip outages:: --skip operator::disruption:: 2>&1 |
    tee "$logs/others" || status=$?
  wait $lane || status=$?
  cat "$logs/outages"
  # A CI log may keep only its end, so each failure's message is repeated there.
  grep -h -A3 ' panicked at ' "$logs/others" "$logs/outages" | cut -c-900 || true
  return $status
}

choose_place
"$LAB/install.sh" --check build "${PARTS[@]}"
"$LAB/install.sh" build
fetch_tools &
fetching=$!
trap wait EXIT
build
wait $fetching
select_tests "$@"

started_lab='' logs=$(mktemp -d)
trap clean_up EXIT
case $PLACE in
lab) start_lab ;;
loopback) start_loopback ;;
esac
if (($#)); then "${CARGO_TEST[@]}" --test-threads="$THREADS" "$@"; else run_all; fi
