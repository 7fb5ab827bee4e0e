# shellcheck shell=bash

pip_then_tar() {
    "$PYTHON_PEERS/pip" download --no-cache-dir --progress-bar off -d wheels -r requirements.txt -c pins.txt &&
        tar -cf wheels.tar wheels
}

row_cold() {
    local run
    provide_python_peers
    printf '%s\n' "$COLD_PIP pip setuptools wheel" | tr ' ' '\n' >requirements.txt
    cat >airgap.yaml <<YAML
target: {python: "$("$PYTHON_PEERS/python" -c 'import sys; print("%d.%d" % sys.version_info[:2])')"}
cache_dir: cache
bundle: {pip: [-r requirements.txt]}
YAML
    # Untimed: it warms any cache between here and the index for both, and tells pip the versions.
    must "$SKY" bundle --json
    jq -r '.artifacts[] | "\(.name)==\(.version)"' output >pins.txt
    for ((run = 1; run <= RUNS; run++)); do
        rm -rf cache airgap.bundle airgap.lock wheels wheels.tar
        timed pip pip_then_tar
        timed bundle "$SKY" bundle --json
        hashes_in wheels >expected
        jq -r '.artifacts[].sha256' output | sort | cmp -s - expected ||
            die "pip and bundle got different files: $(jq -r '.artifacts[] | "\(.sha256) \(.name)"' output |
                grep -vFf expected | cut -c66- | paste -s)"
        require_in_tar airgap.bundle
    done
    judge bundle s bundle 'pip download, tar' pip --times-faster 3
    note "$(wc -l <expected) wheels, $(du -sm --apparent-size wheels | cut -f1) MiB;" \
        "$("$PYTHON_PEERS/pip" --version | cut -d' ' -f1,2)"
}
