#!/usr/bin/env bash
# Installs the chart in the lab, runs the smoke sample and prints its verdict. The lab stays up.
# Where the lab cannot run, the command-line tool runs the same sample on a Kafka that is removed afterwards.
source "$(dirname "$0")/common.sh"
cd "$ROOT"

BINARY=${CARGO_TARGET_DIR:-target}/release/kafkatest
lab() { "$LAB/lab.sh" "$@"; }
kubectl() { lab exec kubectl "$@"; }

without_the_lab() {
  local port=29980 servers status=0
  servers=$(brokers 127.0.0.1 $port)
  say "starting Kafka $KAFKA_VERSION on $servers"
  # shellcheck disable=SC2064 # The trap outlives the variable.
  trap "loopback_kafka $port down" EXIT
  loopback_kafka $port up 3
  "$BINARY" run --bootstrap-servers "$servers" config/samples/smoke.yaml || status=$?
  echo
  leave_out "Kubernetes and the operator. The command-line tool ran the sample on three real brokers." "$1"
  echo "To see the operator, run 'make demo' as root on Debian (docs/lab.md), or install it on a cluster (docs/install.md)."
  exit $status
}

"$LAB/install.sh" build kafka
cargo build --release --locked
if why=$(refusal lab check); then without_the_lab "$why"; fi
lab up
lab image "$BINARY"
# The tag never changes, so the annotation is what restarts the operator on a new binary.
lab exec helm upgrade --install kafkatest charts/kafkatest -n kafkatest-system --create-namespace --wait --hide-notes \
  --set image.repository=localhost/kafkatest,image.tag=dev --set-string podAnnotations.binary="$(cksum <"$BINARY")"
kubectl apply -f "$LAB/demo-kafka.yaml"
# A verdict is final, so a second demo needs a new resource.
kubectl delete --ignore-not-found -f config/samples/smoke.yaml
kubectl apply -f config/samples/smoke.yaml

status=0
kubectl wait --for=condition=Finished kafkatest/smoke --timeout=5m || status=$?
echo
kubectl get kafkatests
kubectl get kafkatest smoke -o jsonpath='{"\n"}{.status.verdict}: {.status.message}{"\n"}'
kubectl wait --for=condition=Ready kafkatest/smoke --timeout=0 &>/dev/null || status=$?
cat <<END

Look around:
  e2e/lab/lab.sh exec kubectl get kafkatest smoke -o yaml
  e2e/lab/lab.sh exec kubectl -n kafkatest-system logs deployment/kafkatest
  e2e/lab/lab.sh exec bash    # a shell with kubectl and helm set up
Stop the lab:
  make down
END
exit $status
