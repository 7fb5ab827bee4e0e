# shellcheck shell=bash disable=SC2034
# blade1 is the operator's new machine, and blade2 the one that it sets up. A bundle from the real
# upstreams, served on the LAN's switch, stands for blade1's internet.

CLONE=$DEV_CACHE/install-clone
PACKAGES=$CLONE/build/packages
UPSTREAM=10.77.0.1
TARGET=$(address_of 2)
DEBIAN=$(debian_mirror)

# From the last commit, as a user who clones gets it.
make_packages() {
    rm -rf "$CLONE"
    git clone --quiet "file://$REPO" "$CLONE"
    must env -u BUILD_DIR "$CLONE/scripts/package"
    must cmake --install "$CLONE/build" --prefix "$CLONE/build/installed"
}

os_of_lab() { in_machine 1 sh -c ". /etc/os-release && echo \$ID-\$VERSION_ID"; }

prepare_install_site() {
    local libraries=libarchive13
    [[ $LAB_SUITE == bookworm ]] || libraries=libarchive13t64
    serve_as_upstream "$LAB_SWITCH" "$UPSTREAM" <<EOF
target:
  os: $(os_of_lab)
  apt_sources: ["deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $DEBIAN $LAB_SUITE main"]
bundle:
  conda: [python=3.10, micromamba]
  pip: ["ray[default]", uv]
  apt: [rsync, python3, $libraries]
EOF
    rm -r "$LAB_SHARE/sky-airgap"
    cp -r "$PACKAGES"/* "$CLONE/build/installed" "$LAB_SHARE/"
}

new_machines() {
    boot_bare 1 2
    on 1 'mkdir -m 700 .ssh && umask 077 && cat >.ssh/id_ed25519' <"$LAB_KEY"
    must on 1 '! command -v sky-airgap cc gcc python3'
}

give_upstream() {
    must root_on 1 "set -e; echo 'deb http://$UPSTREAM/apt/${DEBIAN#*://} $LAB_SUITE main' >/etc/apt/sources.list
        apt-get update -o Acquire::Languages=none
        printf '[global]\nindex-url = http://$UPSTREAM/pypi/simple/\ntrusted-host = $UPSTREAM\n' >/etc/pip.conf
        mkdir /etc/conda && printf 'channel_alias: http://$UPSTREAM/conda\nchannels: [conda-forge]\n' >/etc/conda/.condarc"
}

# first_steps PROGRAM
first_steps() {
    works 'init finds the private address, and states the target' "run $(os_of_lab) on .*head: 10.77.0.11.*Next: sky-airgap up" \
        on 1 "$1 init --nodes $TARGET"
    # The lab can grant no higher limit, and shares this machine's disk.
    must on 1 "sed -i 's/nofile: .*/nofile: 16384/' airgap.yaml && echo 'keep_free: 1GiB' >>airgap.yaml"
    works 'its file bundles' 'Next: sky-airgap node setup' on 1 "$1 bundle"
    works 'and sets up a blade' 'Set up 1 node.*Next: sky-airgap doctor' on 1 "$1 node setup --accept-new"
    works 'which has Ray, and the limit' 'ray, version.*16384' on 2 '/opt/sky-airgap/runtime/bin/ray --version && ulimit -n'
}
