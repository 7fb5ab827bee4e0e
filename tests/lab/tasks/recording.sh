# shellcheck shell=bash
# Recording and rehearsing, in a network namespace with no uplink. Beside the origins, it has a
# mirror that plays the package registries and the hub.

RECORDING=$LAB_DIR/recording
export CONTAINERS_STORAGE_CONF=$RECORDING/storage.conf

# That mirror's bundle has what the tasks name, and what the vendor's script installs.
prepare_recording() {
    local channel kept=$DEV_CACHE/locks/recording-$RELEASE-${REGISTRY_DIR##*-}.lock
    [[ ! -e $RECORDING/ready ]] || return 0
    install_packages podman runc rsync uidmap fuse-overlayfs
    rm -rf "$RECORDING" && mkdir -p "$RECORDING/tasks"
    printf '[storage]\ndriver = "overlay"\ngraphroot = "%s/images"\nrunroot = "%s/run"\n[storage.options.overlay]\nskip_mount_home = "true"\n' "$RECORDING" "$RECORDING" >"$CONTAINERS_STORAGE_CONF"
    cp "$SITE"/tasks/*.yaml "$RECORDING/tasks/"
    cp "$SITE/sky-config.yaml" "$RECORDING/"
    channel=$("$BUILD_DIR/libexec/sky-airgap/micromamba" config list channel_alias --all --json | jq -r .channel_alias)/conda-forge
    echo "setup: apt-get install hello && pip install cowsay && conda create -n any -c $channel tree" >"$RECORDING/tasks/vendor.yaml"
    SITE=$RECORDING write_config "$VERSION"
    [[ ! -e $kept ]] || cp "$kept" "$RECORDING/airgap.lock"
    SITE=$RECORDING must bundle --allow-unknown
    install -D -m 644 "$RECORDING/airgap.lock" "$kept"
    [[ -e $SITE/airgap.lock ]] || cp "$kept" "$SITE/airgap.lock"
    # The first recording fetches the image, so it needs the real registries. Its task does nothing.
    echo 'run: "true"' >"$RECORDING/idle.yaml"
    PATH=$LAB_DIR/bin:$PATH must "$BUILD_DIR/bin/sky-airgap" task record -f "$RECORDING/airgap.yaml" "$RECORDING/idle.yaml"
    touch "$RECORDING/ready"
}

# recorded_by [COMMAND...] -- FILE [OPTION...]
recorded_by() {
    local status=0 inside=(in_namespace "$LAB_OUTSIDE") command=()
    while [[ $1 != -- ]]; do command+=("$1") && shift; done
    rm -f "$RECORDING/registries.crt"
    (
        enter_cgroup registries
        "${inside[@]}" setsid --fork "$BUILD_DIR/bin/sky-airgap" serve "$RECORDING/airgap.bundle" --ca-out "$RECORDING/registries.crt"
    ) </dev/null >"$RECORDING/registries.log" 2>&1
    wait_until 20 test -e "$RECORDING/registries.crt" || die "the mirror did not start: $(<"$RECORDING/registries.log")"
    cat "$ORIGINS/authority.crt" >>"$RECORDING/registries.crt"
    with_origins {http,https}_proxy=http://127.0.0.1:7480 {SSL_CERT_FILE,PIP_CERT}="$RECORDING/registries.crt" \
        PIP_INDEX_URL=http://index.example:7480/pypi/simple/ HF_ENDPOINT=http://index.example:7480/hf \
        "${command[@]}" "$BUILD_DIR/bin/sky-airgap" task record -f "$RECORDING/airgap.yaml" "${@:2}" || status=$?
    end_cgroup registries
    return "$status"
}
# The origins are on loopback, which is private.
record() { recorded_by -- "$@" "${ORIGIN_HOSTS[@]/#/--allow=}"; }

record_what_is_not() {
    local task
    for task in "$SITE"/tasks/*.yaml; do
        [[ -e $task.record ]] || { prepare_recording && must record "$task"; }
    done
}

rehearse() { in_namespace "$LAB_OUTSIDE" "$BUILD_DIR/bin/sky-airgap" task rehearse -f "$SITE/airgap.yaml" "$@"; }
