# shellcheck shell=bash disable=SC2034
# This machine bundles, and the lab's head sets up. Each part starts from a bare blade.

HEAD=$(address_of 0)
BLADE=$(address_of 1)
SITE=$LAB_SHARE/site

# configure LINE...
configure() {
    printf '%s\n' "cache_dir: $DEV_CACHE/bundler" "head: $HEAD" "nodes: [${NODES:-$BLADE}]" 'keep_free: 0' "$@" >"$SITE/airgap.yaml"
}
bundle() { "$BUILD_DIR/bin/sky-airgap" bundle -f "$SITE/airgap.yaml" "$@"; }
at_site() { sky "$@" -f /mnt/share/site/airgap.yaml; }

new_blade() {
    boot_bare 1
    on 0 'cat >.ssh/known_hosts' <"$LAB_DIR/known_hosts"
}

# put INDEX FILE LINE...
put() { printf '%s\n' "${@:3}" | root_on "$1" "install -D -m 644 /dev/stdin '$2'"; }
install_set() { must root_on 1 "DEBIAN_FRONTEND=noninteractive apt-get install -y -o Dpkg::Options::=--force-confold /var/cache/lab/$1/*.deb"; }

# provide_containerd SUITE: that Debian's programs, in the share.
provide_containerd() {
    local folder=$DEV_CACHE/containerd-$1
    [[ -d $folder ]] || in_scratch unpack_containerd "$1" "$folder"
    cp -rT "$folder" "$LAB_SHARE/containerd-$1"
}

unpack_containerd() {
    APT_ARCHITECTURE=$(dpkg --print-architecture) fetch_from_debian deb "$1" download containerd
    dpkg-deb -x containerd_*.deb files
    mv files/usr/bin "$2"
}
