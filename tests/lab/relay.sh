#!/bin/bash
# How content reaches four containers under each fault. No check here judges a time.
# shellcheck source-path=SCRIPTDIR
set -euo pipefail
umask 022
LAB_NAME=airgap-relay
. "$(dirname "$0")/../../scripts/lib/common.sh"
. "$(dirname "$0")/../../scripts/lib/lab.sh"
. "$(dirname "$0")/checks.sh"
. "$(dirname "$0")/relay/site.sh"

require_root
install_packages jq
remove_lab_on_exit
lab_down
lab_up 4
prepare_relay_site

run_parts "$(dirname "$0")/relay" chain faults ssh-only deltas
conclude relay
