#!/usr/bin/env bash
# A one-node Kubernetes without Docker, inside Linux namespaces of its own. lab.sh is the usual way in.
#
#   kube.sh start               start the node, and return once its network exists
#   kube.sh await               wait until it can run pods
#   kube.sh running | down
#   kube.sh exec COMMAND...     run a command in its network
#   kube.sh image NAME ARG...   build an image with buildah's arguments, and load it
source "$(dirname "$0")/common.sh"

DIR=$STATE/kube
NODE=$DIR/node
export PATH=$KUBE_HOME/bin:$HELM_HOME/bin:$PATH KUBECONFIG=$NODE/kubeconfig
# Kubernetes, kubectl and helm collect garbage less often, since the tests are short of CPU and not of memory.
export GOGC=400
# No proxy can be reached from the lab's network.
unset http_proxy https_proxy all_proxy HTTP_PROXY HTTPS_PROXY ALL_PROXY

# build NAME ARG...: leaves the image in image.tar.
build() {
  local store=$DIR/buildah
  local buildah=(buildah --root "$store/root" --runroot "$store/run" --storage-driver vfs)
  rm -rf "$store" "$DIR/image.tar"
  "${buildah[@]}" build -q --isolation chroot --pull-never -t "$@" >/dev/null
  "${buildah[@]}" push -q "$1" "docker-archive:$DIR/image.tar:$1"
  rm -rf "$store"
}

# The kubeconfig appears only once the node is inside its own network.
started() { [[ -f $KUBECONFIG ]] && alive "$NODE"; }

node_pid() {
  started || die "not running. Start it with: e2e/lab/lab.sh up"
  pid_of "$NODE"
}

start() {
  # Two kubelets would each remove the other's pods as orphans.
  ! grep -qs ':/kubepods' /proc/[0-9]*/cgroup || die "this machine already runs Kubernetes pods. See docs/lab.md."
  mkdir -p "$NODE" "$DIR/pause"
  cp -L "$(command -v catatonit)" "$DIR/pause/pause"
  printf 'FROM scratch\nCOPY pause /\nENTRYPOINT ["/pause", "-P"]\n' >"$DIR/pause/Dockerfile"
  build localhost/pause:1 "$DIR/pause"
  mv "$DIR/image.tar" "$NODE/pause.tar"
  # The pods' cgroups go under the caller's, and whoever calls `down` may be in others.
  cat /proc/self/cgroup >"$DIR/cgroups"
  spawn "$NODE" unshare --net --mount --pid --fork --kill-child --cgroup --uts --ipc --mount-proc \
    "$LAB/node.sh" "$NODE" $LAB_HOST
  within 30 started || die "the node did not start: $(tail -n 20 "$NODE.log")"
}

ready() {
  local pid
  pid=$(node_pid) || exit
  nsenter -t "$pid" -n kubectl wait --for=condition=Ready node/node --timeout=1s &>/dev/null &&
    nsenter -t "$pid" -n kubectl get serviceaccount default &>/dev/null
}

remove_cgroup() { [[ ! -d $1 ]] || find "$1" -depth -type d -delete 2>/dev/null; }

down() {
  # The death of unshare takes every process and mount of the node with it.
  stop "$NODE"
  if [[ -f $DIR/cgroups ]]; then
    while IFS=: read -r _ controller path; do
      local pods=/sys/fs/cgroup/${controller#name=}$path/kubepods
      within 20 remove_cgroup "$pods" || say "could not remove $pods"
    done <"$DIR/cgroups"
  fi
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
start) start ;;
await) within 180 ready || die "the node is not ready: $(tail -n 5 "$NODE.log" "$NODE"/log/*)" ;;
running) started ;;
down) down ;;
exec) pid=$(node_pid) && exec nsenter -t "$pid" -n -- "${@:2}" ;;
image) image "${@:2}" ;;
*) usage ;;
esac
