#!/bin/bash
# SkyPilot as published, on a head and two blades with no uplink: launch, serve and managed jobs.
# SKYPILOT_VERSIONS names the releases; the first also goes through the parts that need only one.
# shellcheck source-path=SCRIPTDIR
set -euo pipefail
umask 022
LAB_NAME=airgap-skypilot
HERE=$(dirname "$0")
. "$(dirname "$0")/../../scripts/lib/common.sh"
. "$(dirname "$0")/../../scripts/lib/lab.sh"
. "$(dirname "$0")/checks.sh"
. "$(dirname "$0")/kubernetes/registry.sh"
. "$(dirname "$0")/kubernetes/site.sh"
. "$(dirname "$0")/skypilot/ollama-registry.sh"
. "$(dirname "$0")/skypilot/site.sh"
. "$(dirname "$0")/skypilot/states.sh"

require_root
install_packages skopeo umoci jq
keep_or_remove_lab
ALL_PARTS='bake setup launch minimal jobs serve ollama proxy misses own'
early=(minimal) late=(ollama proxy)
for version in ${SKYPILOT_VERSIONS:-0.9.3 latest}; do
    echo "# SkyPilot $version"
    choose_release "$version"
    run_parts "$HERE/skypilot" bake setup launch "${early[@]}" jobs serve "${late[@]}" misses
    early=() late=()
done
run_parts "$HERE/skypilot" own
conclude skypilot
