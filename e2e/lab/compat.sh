#!/usr/bin/env bash
# Runs the checks of e2e/tests/compat.rs on one Kafka after another, and prints which of them passed.
#
#   compat.sh [SYSTEM...]   a version of Apache Kafka, such as 3.3.2, or kfake; by default those of docs/compatibility.md
source "$(dirname "$0")/common.sh"
cd "$ROOT"

(($#)) || set -- 2.8.2 3.3.2 3.9.1 4.0.2 4.4.0 kfake
export KAFKA_NAME=compat KAFKA_PORT=${KAFKA_PORT:-28090}
KAFKATEST_BOOTSTRAP_SERVERS=$(brokers 127.0.0.1 "$KAFKA_PORT")
export KAFKATEST_BOOTSTRAP_SERVERS
DIR=$STATE/compat
KFAKE=$DIR/kfake

start() {
  if [[ $1 == kfake ]]; then
    "$LAB/install.sh" go
    go build -C "$LAB/kfake" -o "$KFAKE"
    spawn "$KFAKE" "$KFAKE" $((KAFKA_PORT + 1)) $((KAFKA_PORT + 2)) $((KAFKA_PORT + 3))
    within 60 grep -q listening "$KFAKE.log" || die "kfake did not start: $(cat "$KFAKE.log")"
  else
    KAFKA_VERSION=$1 "$LAB/kafka.sh" up 3
  fi
}

stop_both() { "$LAB/kafka.sh" down && stop "$KFAKE"; }

cargo test --locked --test e2e --no-run
mkdir -p "$DIR"
trap 'stop_both && rm -rf "$DIR"' EXIT
status=0
for system; do
  say "checking $system"
  start "$system"
  KAFKATEST_COMPAT_SYSTEM=$system cargo test --locked --test e2e -- compat:: --ignored --test-threads=2 |
    tee "$DIR/$system.out" || status=1
  stop_both
done

for system; do
  printf '%-6s %s\n' "$system" "$(sed -nE 's/^test compat::(\w+) \.\.\. (\w+)$/\1=\2/p' "$DIR/$system.out" | sort | xargs)"
done
exit $status
