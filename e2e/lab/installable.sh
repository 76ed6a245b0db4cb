#!/usr/bin/env bash
# Installs the last commit with `cargo install --locked` from `cargo package`'s output, and runs a sample with the
# binary. With KAFKATEST_FULL set, it also installs from a git URL. A sample that does not pass exits non-zero.
source "$(dirname "$0")/common.sh"
cd "$ROOT"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# The debug profile and the checkout's build folder, so that only this crate is compiled again.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$ROOT/target}

git clone --quiet . "$work/clone"
if [[ ${KAFKATEST_FULL:-} ]]; then
  cargo install --quiet --locked --debug --git "file://$work/clone" --root "$work/from-git"
  "$work/from-git/bin/kafkatest" run --embedded config/samples/smoke.yaml
fi

(cd "$work/clone" && cargo package --quiet --locked --no-verify --target-dir "$work")
tar -xzf "$work"/package/kafkatest-*.crate -C "$work"
cargo install --quiet --locked --debug --path "$work"/kafkatest-* --root "$work/from-package"
"$work/from-package/bin/kafkatest" run --embedded "$work"/kafkatest-*/config/samples/smoke.yaml
