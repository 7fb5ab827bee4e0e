#!/bin/bash
# Crashes at every step, input as people save it, and SSH as sites have it.
# shellcheck source-path=SCRIPTDIR
set -euo pipefail
umask 022
LAB_NAME=airgap-faults
. "$(dirname "$0")/../../scripts/lib/common.sh"
. "$(dirname "$0")/../../scripts/lib/lab.sh"
. "$(dirname "$0")/checks.sh"
. "$(dirname "$0")/faults/site.sh"

require_root
install_packages jq strace
remove_lab_on_exit
lab_down
lab_up 2

run_parts "$(dirname "$0")/faults" injected sbom ssh-config ssh-login ssh-hosts lockout crashes
echo "tried $CRASH_POINTS crash points, $SSH_SETUPS SSH set-ups and $BAD_INPUTS bad inputs"
conclude faults
