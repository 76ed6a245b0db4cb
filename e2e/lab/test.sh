#!/usr/bin/env bash
# Makes these targets, and ends by listing the checks that they left out.
#
#   test.sh TARGET...
source "$(dirname "$0")/common.sh"
cd "$ROOT"

(($#)) || usage
# Whatever would stop a later target is named now, and not after a long build.
"$LAB/install.sh" --check build kafka openssl
"$LAB/install.sh" build
if [[ ${KAFKATEST_LEAVE_NOTHING_OUT:-} ]] && why=$(refusal "$LAB/lab.sh" check); then leave_out "the lab" "$why"; fi

KAFKATEST_LEFT_OUT=$(mktemp)
export KAFKATEST_LEFT_OUT
trap 'rm -f "$KAFKATEST_LEFT_OUT"' EXIT

status=0
make --no-print-directory "$@" || status=$?
echo
cat "$KAFKATEST_LEFT_OUT"
if ((status)); then
  echo "make test failed, and ran nothing after the target that failed."
elif [[ -s $KAFKATEST_LEFT_OUT ]]; then
  echo "make test passed, without the checks above. docs/lab.md says what they need."
else
  echo "make test passed, and this machine ran all of it."
fi
exit $status
