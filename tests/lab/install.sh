#!/bin/bash
# Each way to install, on machines with no compiler and no checkout. LAB_SUITES names the Debians.
# shellcheck source-path=SCRIPTDIR
set -euo pipefail
umask 022
LAB_NAME=airgap-install
. "$(dirname "$0")/../../scripts/lib/common.sh"
. "$(dirname "$0")/../../scripts/lib/lab.sh"
. "$(dirname "$0")/checks.sh"
. "$(dirname "$0")/install/site.sh"

require_root
install_packages git jq man-db qemu-user-static zsh
remove_lab_on_exit
lab_down
make_packages

for LAB_SUITE in ${LAB_SUITES:-bookworm trixie}; do
    echo "# Debian $LAB_SUITE"
    # shellcheck source=../../scripts/lib/lab/image.sh
    . "$REPO/scripts/lib/lab/image.sh"
    lab_down
    lab_up 2
    prepare_install_site
    run_parts "$(dirname "$0")/install" deb tarball cmake disconnected aarch64
done
conclude install
