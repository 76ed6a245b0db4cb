#!/usr/bin/env bash
# The node's cgroups, on cgroup v1 and v2. kube.sh is the way in.
#
#   cgroup.sh check            succeed if the node can have cgroups here, or else say why not
#   cgroup.sh run COMMAND...   become the command, in a cgroup namespace where a kubelet can make cgroups
#   cgroup.sh remove           remove what `run` and the kubelet made, once their processes are killed
#
# On v1 the pods' cgroups go under the caller's. On v2 a cgroup that holds processes cannot give controllers to its
# children, so the node gets a cgroup of its own. Where systemd manages the tree, that is a delegated scope.
source "$(dirname "$0")/common.sh"

TREE=/sys/fs/cgroup
# The kubelet does not start without these.
CONTROLLERS=(cpu cpuset memory pids)
NAME=kafkatest-lab-$(cksum <<<"$STATE" | cut -d ' ' -f 1)
# The cgroups of whoever called `run`. Whoever calls `remove` may be in others.
CALLER=$STATE/kube/cgroups

if [[ ! -f $TREE/cgroup.controllers ]]; then
  LAYOUT=v1
elif [[ -d /run/systemd/system ]]; then
  LAYOUT=systemd
else
  LAYOUT=v2
fi

check() {
  local offered=$TREE/cgroup.controllers controller
  # Only a container's root has a type. It holds processes, so no more controllers can be enabled in it.
  if [[ $LAYOUT == v2 && -f $TREE/cgroup.type ]]; then offered=$TREE/cgroup.subtree_control; fi
  for controller in "${CONTROLLERS[@]}"; do
    if [[ $LAYOUT == v1 ]]; then
      [[ -w $TREE/$controller/tasks ]]
    else
      [[ -w $TREE/cgroup.procs ]] && grep -qw "$controller" "$offered"
    fi || die "the lab needs to make cgroups with the $controller controller, and cannot here"
  done
}

run() {
  cat /proc/self/cgroup >"$CALLER"
  case $LAYOUT in
  v1) exec unshare --cgroup "$@" ;;
  systemd) exec systemd-run --quiet --scope --collect --unit "$NAME" --property Delegate=yes "$0" nest "$@" ;;
  v2)
    echo "${CONTROLLERS[@]/#/+}" >$TREE/cgroup.subtree_control
    mkdir -p "$TREE/$NAME"
    echo $$ >"$TREE/$NAME/cgroup.procs"
    nest "$@"
    ;;
  esac
}

# Makes this process's cgroup the root of a new namespace, and then moves the process to a leaf below that root.
nest() {
  local root
  root=$TREE$(sed -n 's/^0:://p' /proc/self/cgroup)
  mkdir -p "$root/node"
  # shellcheck disable=SC2016 # The inner shell expands these.
  exec unshare --cgroup sh -ec 'echo $$ >"$0/node/cgroup.procs"; exec "$@"' "$root" "$@"
}

delete() { [[ ! -d $1 ]] || find "$1" -depth -type d -delete 2>/dev/null; }
delete_when_empty() { within 20 delete "$1" || say "could not remove $1"; }

remove() {
  [[ -f $CALLER ]] || return 0
  case $LAYOUT in
  v1) while IFS=: read -r _ controller path; do delete_when_empty "$TREE/${controller#name=}$path/kubepods"; done <"$CALLER" ;;
  # systemd ends a scope by itself once the scope is empty, and may have done so already.
  systemd) systemctl stop "$NAME.scope" 2>/dev/null || ! systemctl is-active --quiet "$NAME.scope" ;;
  v2) delete_when_empty "$TREE/$NAME" ;;
  esac
}

case ${1:-} in
check | run | nest | remove) "$@" ;;
*) usage ;;
esac
