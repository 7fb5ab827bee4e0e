# shellcheck shell=bash disable=SC2016
# From the bundle to a head that is ready, with an empty ~/.sky. A second release comes as an update.

if on 0 'test -e .sky'; then
    must skypilot api stop
    must kubectl delete pods,services --selector skypilot-cluster --grace-period 1
    must on 0 'rm -r .sky'
fi
RELEASE=$VERSION
[[ $VERSION != latest ]] ||
    RELEASE=$("$BUILD_DIR/libexec/sky-airgap/uv" pip compile --quiet --system-certs --no-deps - <<<skypilot | sed -n 's/^skypilot==//p')
write_config "$VERSION"
debian_mirror >/dev/null
lists=$(ls /var/lib/apt/lists)
must bundle
judge "baking leaves this machine's apt lists alone" test "$(ls /var/lib/apt/lists)" == "$lists"
works "the baked image's tag derives from its content" '^true$' jq '.artifacts[] | select(.kind == "image" and (.name | endswith("/skypilot")))
    | .sha256[:12] as $hash | .version | endswith($hash)' <("$BUILD_DIR/bin/sky-airgap" inspect --json "$SITE/airgap.bundle")
works "an image in SkyPilot's pod_config is bundled" 'lab/helper' "$BUILD_DIR/bin/sky-airgap" inspect "$SITE/airgap.bundle"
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
