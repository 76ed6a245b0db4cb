#!/usr/bin/env bash
# The lab: Kubernetes and three Kafka brokers in a network of their own. See docs/lab.md.
#
#   lab.sh up               install what is missing and start it, unless it is running
#   lab.sh down             remove it, and every Kafka that kafka.sh started
#   lab.sh image BINARY     load the project's image around BINARY as localhost/kafkatest:dev
#   lab.sh sandbox-image BINARY VERSION...
#                           load the sandbox's image, with these versions of Kafka, and print its name
#   lab.sh exec COMMAND...  run a command in its network, with kubectl and helm set up
#   lab.sh check            succeed if this machine can run it, or else say why not
#   lab.sh install          install what is missing, and start nothing
#   lab.sh running          succeed if it is up
source "$(dirname "$0")/common.sh"

IMAGE=localhost/kafkatest:dev
SANDBOX_IMAGE=localhost/kafkatest-sandbox:dev
PORT=19090
PARTS=(kafka kubernetes helm)
# Written last, so a start that was killed halfway is not taken for a lab.
READY=$STATE/kube/ready
# The caller's KAFKA_* settings are meant for private clusters.
KAFKA=(env -u KAFKA_ADVERTISE_PORT -u KAFKA_EXTRA KAFKA_NAME=lab KAFKA_HOST="$LAB_HOST" KAFKA_PORT="$PORT" "$LAB/kafka.sh")

check() { "$LAB/kube.sh" check && "$LAB/install.sh" --check "${PARTS[@]}"; }

install() {
  check || die "nothing was changed. See docs/lab.md."
  "$LAB/install.sh" "${PARTS[@]}"
}

running() { [[ -f $READY ]] && "$LAB/kube.sh" running && "${KAFKA[@]}" running; }

remove() {
  "${KAFKA[@]}" down
  "$LAB/kube.sh" down
  rmdir "$STATE" 2>/dev/null || true
}

up() {
  if running; then return; fi
  install
  remove
  say "starting Kubernetes $KUBE_VERSION and Kafka $KAFKA_VERSION, with their state in $STATE"
  trap remove EXIT
  "$LAB/kube.sh" start
  "$LAB/kube.sh" exec "${KAFKA[@]}" up 3
  "$LAB/kube.sh" await
  touch "$READY"
  trap - EXIT
}

down() {
  for dir in "$STATE"/kafka-*; do KAFKA_NAME=${dir##*/kafka-} "$LAB/kafka.sh" down; done
  remove
}

# The lab pulls no images, so a folder stands in for the Dockerfile's build stage.
image() {
  local context=$STATE/kube/context loaded=$STATE/kube/loaded sum
  "$LAB/kube.sh" exec true
  sum=$(cksum "$1" "$ROOT/Dockerfile" "$ROOT"/config/image/*.sh)
  [[ $sum != "$(cat "$loaded" 2>/dev/null)" ]] || return 0
  rm -rf "$context" "$loaded"
  "$ROOT/config/image/rootfs.sh" "$1" "$context/rootfs"
  "$LAB/kube.sh" image $IMAGE --build-context build="$context" -f "$ROOT/Dockerfile" "$context"
  rm -rf "$context"
  echo "$sum" >"$loaded"
}

sandbox_image() {
  local context=$STATE/kube/sandbox-context
  "$LAB/kube.sh" exec true
  rm -rf "$context"
  "$ROOT/config/image/rootfs.sh" "$1" "$context/rootfs"
  "$ROOT/config/image/sandbox.sh" "$1" "$context/sandbox" "${@:2}" >&2
  "$LAB/kube.sh" image $SANDBOX_IMAGE --target sandbox --build-context build="$context" \
    --build-context sandbox-build="$context" -f "$ROOT/Dockerfile" "$context"
  rm -rf "$context"
  echo $SANDBOX_IMAGE
}

case ${1:-}:$# in
up:1 | down:1 | check:1 | install:1 | running:1 | image:2) "$@" ;;
exec:1 | sandbox-image:[12]) usage ;;
sandbox-image:*) sandbox_image "${@:2}" ;;
exec:*)
  KAFKATEST_BOOTSTRAP_SERVERS=$(brokers $LAB_HOST $PORT)
  export KAFKATEST_BOOTSTRAP_SERVERS KAFKATEST_IMAGE=$IMAGE KAFKATEST_LAB_HOST=$LAB_HOST
  exec "$LAB/kube.sh" "$@"
  ;;
*) usage ;;
esac
