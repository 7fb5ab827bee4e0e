#!/bin/bash
# The README's config on machines with their own kernels, which are stale and dressed as Ubuntu Server.
# shellcheck source-path=SCRIPTDIR
set -euo pipefail
umask 022
LAB_NAME=airgap-machines
LAB_KERNEL=uml
. "$(dirname "$0")/../../scripts/lib/common.sh"
. "$(dirname "$0")/../../scripts/lib/lab.sh"
. "$(dirname "$0")/checks.sh"
. "$(dirname "$0")/kubernetes/registry.sh"
. "$(dirname "$0")/kubernetes/site.sh"
. "$(dirname "$0")/machines/site.sh"
. "$(dirname "$0")/machines/states.sh"

require_root
[[ $(uname -m) == x86_64 ]] || die "User-Mode Linux needs an x86_64 machine"
install_packages skopeo umoci jq
keep_or_remove_lab
run_parts "$(dirname "$0")/machines" up cluster restarts cluster-firewall removal clock power-cuts firewall
conclude machines
