# shellcheck shell=bash
# What every script shares: the checkout's folders, messages and apt.

REPO=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BUILD_DIR=${BUILD_DIR:-$REPO/build}
# Downloads and lab disks stay outside the checkout, so that a second clone reuses them.
# shellcheck disable=SC2034
DEV_CACHE=${SKY_AIRGAP_DEV_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/sky-airgap-dev}

say() { printf '==> %s\n' "$*" >&2; }

# die CAUSE [REMEDY]
die() {
    printf 'error: %s\n' "$1" >&2
    [[ -z ${2:-} ]] || printf 'fix: %s\n' "$2" >&2
    exit 1
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# install_packages NAME...: asks apt only when one is missing.
install_packages() {
    local name missing=()
    for name; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null) == installed ]] ||
            missing+=("$name")
    done
    ((${#missing[@]})) || return 0
    say "installing ${missing[*]}"
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
        -o DPkg::Lock::Timeout=300 \
        "${missing[@]}" >/dev/null
}

# debian_mirror [LABEL]: the address from which this machine's apt gets Debian.
debian_mirror() {
    local uri attempt
    for attempt in first again; do
        # shellcheck disable=SC2016
        uri=$(apt-get indextargets --format '$(REPO_URI)' "Label: ${1:-Debian}" | sort -u | sed -n 1p)
        [[ -z $uri && $attempt == first ]] || break
        as_root apt-get update -qq >&2
    done
    [[ -n $uri ]] || die "this machine's apt lists no ${1:-Debian} mirror" "run this on Debian 12 or 13"
    echo "${uri%/}"
}

# Puts docker-registry on PATH. Its package is only unpacked, as installing it would start a server.
provide_registry() {
    local folder=$DEV_CACHE/docker-registry
    [[ -x $folder/usr/bin/docker-registry ]] || (
        mkdir -p "$folder" && cd "$folder" || exit
        as_root apt-get update -qq
        apt-get download -qq -o "APT::Sandbox::User=$(id -un)" docker-registry
        dpkg-deb -x docker-registry_*.deb .
    )
    PATH=$folder/usr/bin:$PATH
}

# run_test_programs NAME...: one on each core. Verbose, so that a case that skips is seen.
run_test_programs() {
    local IFS='|'
    ctest --test-dir "$BUILD_DIR" --parallel "$(nproc)" --verbose --no-tests=error --tests-regex "^($*)\$"
}

# wait_until SECONDS COMMAND...: repeats COMMAND until it succeeds.
wait_until() {
    local deadline=$((SECONDS + $1))
    shift
    until "$@" >/dev/null 2>&1; do
        ((SECONDS < deadline)) || return 1
        sleep 0.2
    done
}
