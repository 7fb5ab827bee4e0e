#!/bin/bash
# Every setting, client and failure of `node setup`, on a head and three real blades.
# The parts run in order, and each leaves the lab as the next expects it.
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

for part in ssh refusals settings clients updates proxy outages rollback packages; do
    echo "# $part ($SECONDS s)"
    # shellcheck source=/dev/null
    . "$(dirname "$0")/blades/$part.sh"
done
conclude lab
