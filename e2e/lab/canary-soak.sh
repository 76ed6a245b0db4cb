#!/usr/bin/env bash
# Runs a canary with every default on three brokers, and kills one of them every three minutes. Each minute it prints the
# canary's memory and CPU. It fails at a violation, past 40 MiB or 2% of a core, or if memory grows by 2 MiB in the last half.
#
#   canary-soak.sh MINUTES
#
# KAFKATEST_BINARY is a kafkatest to run in place of a new release build. KAFKA_PORT is 33090 by default.
source "$(dirname "$0")/common.sh"
cd "$ROOT"
[[ $# == 1 && $1 =~ ^[1-9][0-9]*$ ]] || usage

export KAFKA_PORT=${KAFKA_PORT:-33090}
BINARY=${KAFKATEST_BINARY:-${CARGO_TARGET_DIR:-target}/release/kafkatest}
ADDRESS=127.0.0.1:$((KAFKA_PORT + 50))

# total PATTERN: the sum of the samples that match.
total() { curl -fsS "http://$ADDRESS/metrics" | awk -v pattern="^kafkatest_canary_$1" '$0 ~ pattern {sum += $NF} END {print sum}'; }
kib() { awk -v field="$1:" '$1 == field {print $2}' "/proc/$CANARY/status"; }
cpu_percent() { awk -v ticks="$(getconf CLK_TCK)" -v seconds=$SECONDS '{printf "%.2f", 100 * ($14 + $15) / ticks / seconds}' "/proc/$CANARY/stat"; }

[[ ${KAFKATEST_BINARY:-} ]] || cargo build --release --locked
"$LAB/kafka.sh" up 3
"$BINARY" canary --bootstrap-servers "127.0.0.1:$((KAFKA_PORT + 1))" --listen "$ADDRESS" &
CANARY=$!
trap 'kill $CANARY; wait $CANARY; "$LAB/kafka.sh" down' EXIT
SECONDS=0

for minute in $(seq "$1"); do
  broker=$((minute / 3 % 3 + 1))
  if ((minute % 3 == 0)); then
    "$LAB/kafka.sh" signal KILL $broker
    sleep 20
    "$LAB/kafka.sh" start $broker
  fi
  if ((SECONDS < 60 * minute)); then sleep $((60 * minute - SECONDS)); fi
  echo "minute $minute: $(kib VmRSS) KiB, $(kib RssAnon) of them not code, $(cpu_percent)% of a core, $(total verified) verified, $(total 'produced.*failed') failed"
  # The kernel may drop pages of code, which would hide growth in the resident size.
  if ((minute == ($1 + 1) / 2)); then halfway=$(kib RssAnon); fi
done

echo "at most $(kib VmHWM) KiB, $(total violations) violations"
(($(total violations) == 0 && $(total verified) > 0 && $(kib VmHWM) < 40 * 1024 && $(kib RssAnon) < halfway + 2048))
[[ $(cpu_percent) == [01].* ]]
