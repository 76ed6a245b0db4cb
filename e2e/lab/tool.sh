#!/usr/bin/env bash
# Runs a tool from PATH if it is there, and otherwise from the cache, fetching it first.
#
#   tool.sh helm|shellcheck|cargo-deny|actionlint|lua|promtool ARG...
source "$(dirname "$0")/common.sh"

(($#)) || usage
has "$1" || "$LAB/install.sh" "$1"
PATH=$PATH:$HELM_HOME/bin:$SHELLCHECK_HOME/bin:$CARGO_DENY_HOME/bin:$ACTIONLINT_HOME/bin:$LUA_HOME/bin exec "$@"
