#!/bin/bash
# From bare blades to a cluster whose pods work offline, on a two-interface head and two blades.
# shellcheck source-path=SCRIPTDIR
set -euo pipefail
umask 022
LAB_NAME=airgap-kubernetes
. "$(dirname "$0")/../../scripts/lib/common.sh"
. "$(dirname "$0")/../../scripts/lib/lab.sh"
. "$(dirname "$0")/checks.sh"
. "$(dirname "$0")/kubernetes/registry.sh"
. "$(dirname "$0")/kubernetes/site.sh"
. "$(dirname "$0")/kubernetes/states.sh"

require_root
install_packages skopeo umoci jq
keep_or_remove_lab
run_parts "$(dirname "$0")/kubernetes" up pods faults isolation membership unlisted-head existing
conclude kubernetes
