#!/bin/bash
# The shortest way through the whole product: a cluster on bare containers, and one task of SkyPilot's.
# shellcheck source-path=SCRIPTDIR
set -euo pipefail
umask 022
LAB_NAME=airgap-smoke
. "$(dirname "$0")/../../scripts/lib/common.sh"
. "$(dirname "$0")/../../scripts/lib/lab.sh"
. "$(dirname "$0")/checks.sh"
. "$(dirname "$0")/kubernetes/registry.sh"
. "$(dirname "$0")/kubernetes/site.sh"
. "$(dirname "$0")/skypilot/site.sh"
. "$(dirname "$0")/skypilot/states.sh"

require_root
install_packages skopeo umoci jq
remove_lab_on_exit
new_sky_lab
find "$SITE/tasks" -type f ! -name quick.yaml -delete
choose_release 0.9.3 # So that a new release of SkyPilot cannot fail CI.
bundle_with_kept_image

works 'up ends with Ready nodes, and no fault' 'blade1 +10.77.0.11 +Ready.*No fault found' \
    as_user up --accept-new --bundle /mnt/share/site/airgap.bundle
works 'sky launch runs a task with no internet' 'first line.*SUCCEEDED' skypilot launch --yes --cluster quick "$TASKS/quick.yaml"
conclude smoke
