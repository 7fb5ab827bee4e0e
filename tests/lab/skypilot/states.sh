# shellcheck shell=bash disable=SC2034
# How a part gets a lab on which SkyPilot is ready.

# choose_release VERSION
choose_release() {
    VERSION=$1 RELEASE=$1
    [[ $VERSION != latest ]] ||
        RELEASE=$("$BUILD_DIR/libexec/sky-airgap/uv" pip compile --quiet --system-certs --no-deps - <<<skypilot | sed -n 's/^skypilot==//p')
    STATE_DETAIL=$RELEASE
}

new_sky_lab() {
    lab_down
    lab_up 2
    serve_registry
    prepare_sky_site
    touch "$SITE/prepared"
}

open_sky_lab() {
    if lab_is_up && [[ -e $SITE/prepared ]]; then share_programs; else new_sky_lab; fi
    [[ ! -e $SITE/tasks/ollama.yaml ]] || serve_ollama_model
}

# A lock pins the baked image, which the bundler then takes from its cache. So a lock is kept for each set of inputs.
kept_lock() {
    local inputs
    inputs=$(echo "$RELEASE $REGISTRY_DIR" | cat - "$SITE"/{airgap,sky-config}.yaml "$SITE"/tasks/* | sha256sum)
    echo "$DEV_CACHE/locks/${inputs:0:16}.lock"
}
keep_lock() { install -D -m 644 "$SITE/airgap.lock" "$(kept_lock)"; }

bundle_with_kept_image() {
    write_config "$VERSION"
    [[ ! -e $(kept_lock) ]] || cp "$(kept_lock)" "$SITE/airgap.lock"
    must bundle
    keep_lock
}

forget_skypilot() {
    on 0 'test -e .sky' || return 0
    must skypilot api stop
    must kubectl delete pods,services --selector skypilot-cluster --grace-period 1
    must kubectl uncordon blade2
    must on 0 'rm -rf .sky own'
}

reach_skypilot() {
    open_sky_lab
    forget_skypilot
    bundle_with_kept_image
    must at_site node setup --accept-new
    must at_site cluster up
    must as_user sky setup
    touch "$LAB_DIR/has-$RELEASE"
    must skypilot check
}
