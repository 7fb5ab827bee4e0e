# shellcheck shell=bash disable=SC2016
# The bundle, with a pod image that is baked anew.

open_sky_lab
rm -f "$LAB_DIR/state"
write_config "$VERSION"
[[ ! -e $LAB_DIR/has-$RELEASE ]] || rm -f "$SITE/airgap.lock" # Another release's lock stays, as in an update.
debian_mirror >/dev/null
lists=$(ls /var/lib/apt/lists)
must bundle
judge "baking leaves this machine's apt lists alone" test "$(ls /var/lib/apt/lists)" == "$lists"
works "the baked image's tag derives from its content" '^true$' jq '.artifacts[] | select(.kind == "image" and (.name | endswith("/skypilot")))
    | .sha256[:12] as $hash | .version | endswith($hash)' <("$BUILD_DIR/bin/sky-airgap" inspect --json "$SITE/airgap.bundle")
works "an image in SkyPilot's pod_config is bundled" 'lab/helper' "$BUILD_DIR/bin/sky-airgap" inspect "$SITE/airgap.bundle"
keep_lock
