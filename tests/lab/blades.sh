#!/bin/bash
# Every setting, client and failure of `node setup`, on a head and three blades, all containers.
# shellcheck source-path=SCRIPTDIR
set -euo pipefail
umask 022
LAB_NAME=airgap-test
. "$(dirname "$0")/../../scripts/lib/common.sh"
. "$(dirname "$0")/../../scripts/lib/lab.sh"
. "$(dirname "$0")/checks.sh"
. "$(dirname "$0")/blades/site.sh"

require_root
remove_lab_on_exit
lab_down
lab_up 3
prepare_site

run_parts "$(dirname "$0")/blades" ssh refusals settings clients updates proxy outages rollback packages
conclude lab
