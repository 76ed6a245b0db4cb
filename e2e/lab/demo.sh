#!/usr/bin/env bash
# Installs the chart in the lab, runs the smoke sample and prints its verdict. The lab stays up.
source "$(dirname "$0")/common.sh"
cd "$ROOT"

BINARY=${CARGO_TARGET_DIR:-target}/release/kafkatest
lab() { "$LAB/lab.sh" "$@"; }
kubectl() { lab exec kubectl "$@"; }

lab check
cargo build --release --locked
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
