#!/usr/bin/env bash
# Runs config/samples/random.yaml with one seed after another, keeps the reports, and counts the runs by their reason.
# It fails unless every run passes.
#
#   random-schedules.sh SEEDS AT_ONCE
#
# KAFKATEST_FIRST_SEED is the first seed, 1 by default. KAFKATEST_BINARY is a kafkatest to run in place of a new release build.
source "$(dirname "$0")/common.sh"
cd "$ROOT"
[[ $# == 2 && $1 =~ ^[1-9][0-9]*$ && $2 =~ ^[1-9][0-9]*$ ]] || usage

TARGET=${CARGO_TARGET_DIR:-target}
export BINARY=${KAFKATEST_BINARY:-$TARGET/release/kafkatest} REPORTS=$TARGET/random-schedules
FIRST=${KAFKATEST_FIRST_SEED:-1}

# run SEED: prints the run's headline, such as `seed-1: Passed (Verified)`.
run() {
  local report=$REPORTS/seed-$1
  sed "s/name: random\$/name: seed-$1/; s/random: {/random: {seed: $1, /" config/samples/random.yaml >"$report.yaml"
  "$BINARY" run "$report.yaml" --save "$report.json" --save "$report.html" >"$report.txt" 2>"$report.log"
  head -n 1 "$report.txt" | grep . || echo "seed-$1: no report"
}
export -f run

"$LAB/install.sh" kafka
[[ ${KAFKATEST_BINARY:-} ]] || cargo build --release --locked
rm -rf "$REPORTS"
mkdir -p "$REPORTS"
# shellcheck disable=SC2016 # The inner shell expands it.
seq "$FIRST" $((FIRST + $1 - 1)) | xargs -n 1 -P "$2" bash -c 'run "$1"' run | tee "$REPORTS/headlines"

echo
cut -d ' ' -f 2- "$REPORTS/headlines" | sort | uniq -c | sort -rn
say "the reports are in $REPORTS"
(($(grep -c ': Passed ' "$REPORTS/headlines") == $1))
