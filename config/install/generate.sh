#!/usr/bin/env bash
# Writes every generated file, or checks that the ones in the checkout are current.
set -euo pipefail
[[ ${1:-} =~ ^(write|check)$ ]] || { echo 'usage: generate.sh write|check' >&2 && exit 2; }
cd "$(dirname "$0")/../.."

CRD=crds/kafkatests.kafkatest.dev.yaml
CHART_CRD=charts/kafkatest/files/crd.yaml
CANARY_CRD=crds/kafkacanaries.kafkatest.dev.yaml
CHART_CANARY_CRD=charts/kafkatest/files/canary-crd.yaml
REFERENCE=docs/reference.md
MANIFEST=config/install/kafkatest.yaml
FILES=("$CRD" "$CHART_CRD" "$CANARY_CRD" "$CHART_CANARY_CRD" "$REFERENCE" "$MANIFEST")

# Everything is made aside first, so a check or a failure leaves the checkout as it was.
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT

manifest() {
  cat <<END
# Generated from charts/kafkatest by \`make generate\`. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  name: kafkatest-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
END
  cat "$out/crds.yaml"
  # Helm's versions differ in the blank lines that they print.
  e2e/lab/tool.sh helm template kafkatest charts/kafkatest -n kafkatest-system --set crd.install=false |
    sed -e '/^# Source: /d' -e '/^$/d'
}

for file in "${FILES[@]}"; do mkdir -p "$out/${file%/*}"; done
# With a test, the dependencies get the tests' features, so the crate is compiled once for this and for `cargo test`.
cargo build --locked --quiet --bin kafkatest --test outputs
kafkatest=${CARGO_TARGET_DIR:-target}/debug/kafkatest
"$kafkatest" crd >"$out/crds.yaml"
sed '/^---$/,$d' "$out/crds.yaml" >"$out/$CRD"
sed '1,/^---$/d' "$out/crds.yaml" >"$out/$CANARY_CRD"
"$kafkatest" reference >"$out/$REFERENCE"
cp "$out/$CRD" "$out/$CHART_CRD"
cp "$out/$CANARY_CRD" "$out/$CHART_CANARY_CRD"
manifest >"$out/$MANIFEST"

for file in "${FILES[@]}"; do
  if [[ $1 == write ]]; then
    mkdir -p "${file%/*}"
    cp "$out/$file" "$file"
  elif ! diff -u "$file" "$out/$file"; then
    echo "$file is out of date: run \`make generate\`" >&2
    exit 1
  fi
done
