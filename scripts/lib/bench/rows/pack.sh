# shellcheck shell=bash

# The wheels come from an index, so that they are packed from the cache as downloads are.
warm_the_cache() {
    mkdir upstream
    bundle_wheels -o upstream/airgap.bundle --lock upstream/airgap.lock
    rm -rf cache
    serve_bundle upstream/airgap.bundle
    cat >airgap.yaml <<YAML
target: {python: "3.11"}
cache_dir: cache
bundle: {pip: ["--index-url $SERVER_URL/pypi/simple/", -r requirements.txt]}
YAML
    must "$SKY" bundle
    stop "$SERVER"
    rm -r upstream airgap.bundle
}

row_pack() {
    local run
    lay_wheels "$LARGE_MIB" 64
    warm_the_cache
    for ((run = 1; run <= RUNS; run++)); do
        timed tar tar --blocking-factor 256 -cf wheels.tar wheels
        require_in_tar wheels.tar
        rm wheels.tar
        timed bundle "$SKY" bundle --locked
        require_in_tar airgap.bundle
        timed openssl openssl dgst -sha256 airgap.bundle
        timed verify "$SKY" verify airgap.bundle
        rm airgap.bundle
    done
    judge 'bundle --locked' s bundle tar tar --at-most 1.5
    judge verify s verify 'openssl dgst' openssl --at-most 1.1
}
