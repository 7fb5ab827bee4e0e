#!/bin/bash
# Tasks as people write them, under mirror_https. Their origins run only while this machine bundles.
# shellcheck source-path=SCRIPTDIR
set -euo pipefail
umask 022
LAB_NAME=airgap-tasks
HERE=$(dirname "$0")
. "$(dirname "$0")/../../scripts/lib/common.sh"
. "$(dirname "$0")/../../scripts/lib/lab.sh"
. "$(dirname "$0")/checks.sh"
. "$(dirname "$0")/kubernetes/registry.sh"
. "$(dirname "$0")/kubernetes/site.sh"
. "$(dirname "$0")/skypilot/ollama-registry.sh"
. "$(dirname "$0")/skypilot/site.sh"
. "$(dirname "$0")/skypilot/states.sh"
. "$(dirname "$0")/tasks/origins.sh"
. "$(dirname "$0")/tasks/recording.sh"
. "$(dirname "$0")/tasks/site.sh"

require_root
install_packages skopeo umoci jq socat
keep_or_remove_lab
choose_release "${SKYPILOT_VERSIONS:-latest}"
run_parts "$HERE/tasks" clients record sandbox repository data update installer
rmdir /sys/fs/cgroup/{,*/}libpod_parent 2>/dev/null || true # podman leaves it, empty.
conclude tasks
