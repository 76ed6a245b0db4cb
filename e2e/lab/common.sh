# shellcheck shell=bash disable=SC2034
# Sourced by the lab's scripts: where things are, and how background processes are tracked.
set -euo pipefail

LAB=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
ROOT=$(cd "$LAB/../.." && pwd)
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/kafkatest
STATE=${XDG_STATE_HOME:-$HOME/.local/state}/kafkatest-lab

KAFKA_VERSION=${KAFKA_VERSION:-4.4.0}
KUBE_VERSION=${KAFKATEST_KUBE_VERSION:-1.34.3}
ARGOCD_VERSION=3.4.3
HELM_VERSION=4.2.0
SHELLCHECK_VERSION=0.11.0
CARGO_DENY_VERSION=0.19.0
ACTIONLINT_VERSION=1.7.12
JARS=$CACHE/kafka-$KAFKA_VERSION
KUBE_HOME=$CACHE/kubernetes-$KUBE_VERSION
HELM_HOME=$CACHE/helm-$HELM_VERSION
ARGOCD_HOME=$CACHE/argocd-$ARGOCD_VERSION
LUA_HOME=$CACHE/lua-5.1
SHELLCHECK_HOME=$CACHE/shellcheck-$SHELLCHECK_VERSION
CARGO_DENY_HOME=$CACHE/cargo-deny-$CARGO_DENY_VERSION
ACTIONLINT_HOME=$CACHE/actionlint-$ACTIONLINT_VERSION
# It exists only if the machine lacked Java or Maven.
JAVA_ENV=$CACHE/java-17
PATH=$JAVA_ENV/lib/jvm/bin:$PATH:$JAVA_ENV/bin
# A sandbox and Maven would prefer it to the Java on PATH, which is the one that install.sh checks.
unset JAVA_HOME

# The node's address. It exists only inside the lab's network namespace.
LAB_HOST=10.200.0.1

say() { printf 'lab: %s\n' "$*" >&2; }
die() { say "$@" && exit 1; }
has() { command -v "$1" >/dev/null; }

# refusal COMMAND...: if the command fails, prints why and succeeds.
refusal() {
  local message
  ! message=$("$@" 2>&1) && echo "${message#lab: }"
}

# leave_out WHAT WHY: says that some checks are not run, and notes it for the end of `make test`. CI allows none.
leave_out() {
  [[ -z ${KAFKATEST_LEAVE_NOTHING_OUT:-} ]] || die "KAFKATEST_LEAVE_NOTHING_OUT is set, and this cannot run: $1
Why: $2"
  printf 'Left out: %s\nWhy: %s\n\n' "$1" "$2" | tee -a "${KAFKATEST_LEFT_OUT:-/dev/null}" >&2
}

# loopback_kafka PORT ARG...: kafka.sh without the caller's KAFKA_* settings, which are meant for private clusters.
loopback_kafka() { env -u KAFKA_ADVERTISE_PORT -u KAFKA_EXTRA -u KAFKA_NAME -u KAFKA_HOST KAFKA_PORT="$1" "$LAB/kafka.sh" "${@:2}"; }

# brokers HOST PORT: prints the bootstrap servers of a cluster of three.
brokers() { echo "$1:$(($2 + 1)),$1:$(($2 + 2)),$1:$(($2 + 3))"; }

# Prints the calling script's opening comment.
usage() {
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0" >&2
  exit 2
}

# within SECONDS COMMAND...: repeats the command until it succeeds, or fails when the time is up.
# KAFKATEST_LAB_SLOWDOWN multiplies the time, for a slow or emulated machine.
within() {
  local deadline=$((SECONDS + $1 * ${KAFKATEST_LAB_SLOWDOWN:-1}))
  until "${@:2}"; do
    ((SECONDS < deadline)) || return 1
    sleep 0.2
  done
}

# A background process is named by a path. NAME.pid holds its id and NAME.log its output, and its
# command line must contain NAME: that tells it from a stranger who got the id after a reboot.

# pid_of NAME: prints the process's id, or fails if it is not running.
pid_of() {
  local pid
  pid=$(cat "$1.pid" 2>/dev/null) && [[ $(ps -ww -o args= -p "$pid" 2>/dev/null) == *"$1"* ]] && echo "$pid"
}
alive() { pid_of "$1" >/dev/null; }
gone() { ! alive "$1"; }

# spawn NAME COMMAND...: starts a process that outlives the caller and its terminal.
spawn() {
  local detach=setsid
  has setsid || detach="nohup"
  "$detach" "${@:2}" </dev/null >"$1.log" 2>&1 &
  echo $! >"$1.pid"
  disown $!
  within 5 alive "$1" || die "$2 did not start: $(tail -n 20 "$1.log")"
}

# stop NAME: kills the process, if it is running, and waits until it has ended.
stop() {
  local pid
  pid=$(pid_of "$1") || return 0
  kill -KILL "$pid" 2>/dev/null || true
  within 30 gone "$1" || die "process $pid ($1) does not end"
}
