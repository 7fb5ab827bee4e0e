#!/bin/bash
# Nodes that are not fresh: other programs' settings, packages that are behind, three releases of containerd.
# shellcheck source-path=SCRIPTDIR
set -euo pipefail
umask 022
LAB_NAME=airgap-racks
. "$(dirname "$0")/../../scripts/lib/common.sh"
. "$(dirname "$0")/../../scripts/lib/lab.sh"
. "$(dirname "$0")/checks.sh"
. "$(dirname "$0")/racks/site.sh"

require_root
install_packages skopeo umoci jq nftables openssl dpkg-dev
remove_lab_on_exit
lab_down
lab_up 1
mkdir "$SITE"
run_parts "$(dirname "$0")/racks" packages clients proofs containerd clusters life mirror
conclude racks
