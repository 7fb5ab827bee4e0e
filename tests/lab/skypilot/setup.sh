# shellcheck shell=bash disable=SC2016
# From the bundle to a head that is ready, with an empty ~/.sky. A second release comes as an update.

[[ ! -e $LAB_DIR/has-$RELEASE ]] || lab_down
open_sky_lab
rm -f "$LAB_DIR/state"
forget_skypilot
bundle_with_kept_image
touch "$LAB_DIR/has-$RELEASE"
must at_site node setup --accept-new
must at_site cluster up

works 'sky setup installs SkyPilot offline, and announces its edit' "Installed SkyPilot $RELEASE\..*internet check.*backend_utils.py" as_user sky setup
works 'a second sky setup changes nothing' 'needs no change' as_user sky setup
works 'doctor finds no fault' 'No fault found' as_user doctor
works '--undo takes the edit back' 'its own again' as_user sky setup --undo
works 'doctor notices that' '^sky-catalog sky-internet-check$' sky_faults
must as_user sky setup
works 'up finds all of that done' 'Nothing changed.*No node had to join.*needs no change.*No fault found.*Next: sky launch' \
    as_user up --bundle /mnt/share/site/airgap.bundle
works 'sky check enables Kubernetes' 'Kubernetes: enabled' skypilot check
fails 'a task that names a GPU is judged by the cluster, with no download' 1 'ResourcesUnavailableError' \
    skypilot launch --dryrun --gpus A100:1 true
leaves skypilot
