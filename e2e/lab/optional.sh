#!/usr/bin/env bash
# Runs a check that needs one of tool.sh's tools, or leaves the check out if this user cannot get the tool.
#
#   optional.sh TOOL ARG...         the check is the tool itself
#   optional.sh TOOL -- COMMAND...  the check is a command that uses the tool
source "$(dirname "$0")/common.sh"

(($# >= 2)) || usage
if [[ $2 == -- ]]; then CHECK=("${@:3}") NAME=${*:3}; else CHECK=("$LAB/tool.sh" "$@") NAME=$1; fi

if ! has "$1" && why=$(refusal "$LAB/install.sh" --check "$1"); then
  leave_out "$NAME, in make lint" "$why"
else
  exec "${CHECK[@]}"
fi
