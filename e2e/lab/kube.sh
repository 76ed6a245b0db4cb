#!/usr/bin/env bash
# A one-node Kubernetes without Docker, inside Linux namespaces of its own. lab.sh is the usual way in.
#
#   kube.sh check               succeed if this machine can run the node, or else say why not
#   kube.sh start               start the node, and return once its network exists
#   kube.sh await               wait until it can run pods
#   kube.sh running | down
#   kube.sh exec COMMAND...     run a command in its network
#   kube.sh image NAME ARG...   build an image with buildah's arguments, and load it
source "$(dirname "$0")/common.sh"

DIR=$STATE/kube
NODE=$DIR/node
NAMESPACES=(--net --mount --pid --fork --kill-child --uts --ipc --mount-proc)
export PATH=$KUBE_HOME/bin:$HELM_HOME/bin:$PATH KUBECONFIG=$NODE/kubeconfig
# Kubernetes, kubectl and helm collect garbage less often, since the tests are short of CPU and not of memory.
export GOGC=400
# No proxy can be reached from the lab's network.
unset http_proxy https_proxy all_proxy HTTP_PROXY HTTPS_PROXY ALL_PROXY

# build NAME ARG...: leaves the image in image.tar.
build() { "$ROOT/config/image/buildah.sh" "docker-archive:$DIR/image.tar" "$@"; }

# The kubeconfig appears only once the node is inside its own network.
started() { [[ -f $KUBECONFIG ]] && alive "$NODE"; }

node_pid() {
  started || die "not running. Start it with: e2e/lab/lab.sh up"
  pid_of "$NODE"
}

check() {
  [[ $(uname) == Linux ]] || die "the lab needs Linux"
  ((EUID == 0)) || die "the lab needs root"
  unshare "${NAMESPACES[@]}" --cgroup true 2>/dev/null || die "the lab needs to make namespaces, and may not here"
  "$LAB/cgroup.sh" check
  # Two kubelets would each remove the other's pods as orphans.
  alive "$NODE" || ! grep -qs ':/kubepods' /proc/[0-9]*/cgroup ||
    die "the lab needs a machine that runs no other Kubernetes pods"
}

start() {
  check
  mkdir -p "$NODE" "$DIR/pause"
  cp -L "$(command -v catatonit)" "$DIR/pause/pause"
  printf 'FROM scratch\nCOPY pause /\nENTRYPOINT ["/pause", "-P"]\n' >"$DIR/pause/Dockerfile"
  build localhost/pause:1 "$DIR/pause"
  mv "$DIR/image.tar" "$NODE/pause.tar"
  spawn "$NODE" "$LAB/cgroup.sh" run unshare "${NAMESPACES[@]}" "$LAB/node.sh" "$NODE" $LAB_HOST
  within 30 started || die "the node did not start: $(tail -n 20 "$NODE.log")"
}

ready() {
  local pid
  pid=$(node_pid) || exit
  nsenter -t "$pid" -n kubectl wait --for=condition=Ready node/node --timeout=1s &>/dev/null &&
    nsenter -t "$pid" -n kubectl get serviceaccount default &>/dev/null
}

down() {
  # The death of unshare takes every process and mount of the node with it.
  stop "$NODE"
  "$LAB/cgroup.sh" remove
  # The node's processes may still be writing as they die.
  within 20 rm -rf "$DIR" 2>/dev/null || die "could not remove $DIR"
}

image() {
  local pid
  pid=$(node_pid)
  build "$@"
  nsenter -t "$(pgrep -P "$pid")" -m -n -p ctr -n k8s.io images import "$DIR/image.tar" >/dev/null
  rm "$DIR/image.tar"
}

case ${1:-} in
check) check ;;
start) start ;;
await) within 180 ready || die "the node is not ready: $(tail -n 5 "$NODE.log" "$NODE"/log/*)" ;;
running) started ;;
down) down ;;
exec) pid=$(node_pid) && exec nsenter -t "$pid" -n -- "${@:2}" ;;
image) image "${@:2}" ;;
*) usage ;;
esac
