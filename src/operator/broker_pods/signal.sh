# shellcheck shell=sh
# Runs in a broker's container: sh -c THIS - KILL|STOP|CONT NAME [SECONDS]. Each NAME is carried out at most once in a pod.
fail() { echo "$1" && exit 1; }
for process in /proc/[0-9]*; do
  name='' arguments=''
  { read -r name <"$process/comm" && read -r arguments <"$process/cmdline"; } 2>/dev/null
  case $name:$arguments in java:*kafka.Kafka* | kafka.Kafka:*) broker=${process#/proc/} ;; esac
done
[ "$1" != CONT ] && [ -e "/dev/shm/$2" ] && exit 0
[ "${broker:-}" ] || fail 'the container has no kafka.Kafka process'
[ "$broker" != 1 ] || fail "the broker is its container's first process, which only a pod on its node can signal: the install needs signals: node"
[ "$1" != CONT ] || { kill -CONT "$broker" && exit 0; }
[ "$1" = KILL ] || command -v sleep >/dev/null || fail 'the container has no sleep command'
(set -C && : >"/dev/shm/$2") || fail 'cannot write to /dev/shm'
[ "$1" = STOP ] || { kill -KILL "$broker" && exit 0; } || fail 'may not signal the broker'
# One process freezes and thaws, and it needs nobody to stay connected.
(
  trap '' HUP INT TERM
  echo "$2" >/dev/shm/kafkatest-frozen
  kill -STOP "$broker"
  sleep "$3"
  # This freeze may have been ended early, and a later one begun.
  read -r latest </dev/shm/kafkatest-frozen
  [ "${latest:-$2}" != "$2" ] || kill -CONT "$broker"
) </dev/null >/dev/null 2>&1 &
