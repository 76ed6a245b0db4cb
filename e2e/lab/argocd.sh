#!/usr/bin/env bash
# Fetches Argo CD and Redis, and runs the test that needs them on the lab.
source "$(dirname "$0")/common.sh"

"$LAB/lab.sh" check
"$LAB/install.sh" argocd
KAFKATEST_ARGOCD_BIN=$ARGOCD_HOME/bin exec "$LAB/e2e.sh" argocd:: --ignored --nocapture
