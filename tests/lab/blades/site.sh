# shellcheck shell=bash disable=SC2034,SC2119,SC2120
# The site that the suite works on.
#
# The lab has no uplink, so a bundle from the real upstreams, served on the head's other network as
# upstream.example, stands for the internet. The head bundles a part of that as an ordinary user.
# blade1 has chrony; blade2 has resolved and timesyncd; blade3 has apt sources and a pip.conf of its own.

HEAD=$(address_of 0)
MIRROR=http://127.0.0.1:7480
RUNTIME=/opt/sky-airgap/runtime/bin
DEBIAN=$(debian_mirror)
SITE_SOURCE="deb http://upstream.example/apt/${DEBIAN#*://} $LAB_SUITE main"
declare -a PRISTINE

# configure [SETTING...] [-- LINE...]: writes the head's airgap.yaml, with more settings or lines.
configure() {
    local settings=()
    while (($#)) && [[ $1 != -- ]]; do settings+=("  $1") && shift; done
    printf '%s\n' 'bundle:' '  conda: [python=3.10, conda, micromamba]' '  pip: [six, uv]  # ours' \
        '  apt: [jq, lsof, bindfs, chrony]' "head: $HEAD" 'nodes: ["10.77.0.[10-13]"]' 'keep_free: 1GiB' \
        'settings:' "${settings[@]}" "${@:2}" | ssh_as "$LAB_USER" 0 'cat >airgap.yaml'
}

# configure_fully [SETTING...]
configure_fully() {
    configure 'nofile: 16384' "dns: [$HEAD]" 'ntp: [time.lab.example]' 'fuse: true' "$@" -- 'install: {runtime: true}'
}

# What setup may touch, with modes and owners. The tests' own installs go elsewhere.
tree_of() {
    root_on "$1" "find /etc /opt -printf '%p %y %m %U:%G %l\n' | sort; find /etc /opt -type f -exec sha256sum {} + | sort -k2"
}

# is_pristine INDEX...
is_pristine() {
    local index
    for index; do diff <(echo "${PRISTINE[index]}") <(tree_of "$index") || return; done
}

prepare_site() {
    local index install='DEBIAN_FRONTEND=noninteractive dpkg --force-confold -i'
    serve_as_upstream "$LAB_OUTSIDE" "$OUTSIDE_ADDRESS" <<EOF
target:
  apt_sources: ["deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $DEBIAN $LAB_SUITE main"]
bundle:
  conda: [python=3.10, conda, micromamba, tree]
  pip: [six, uv, iniconfig, colorama, cycler]
  apt: [jq, lsof, bindfs, chrony, hello, tree, ed]
EOF
    must root_on 0 "echo '$SITE_SOURCE' >/etc/apt/sources.list
        printf '[global]\nindex-url = http://upstream.example/pypi/simple/\ntrusted-host = upstream.example\n' >/etc/pip.conf
        mkdir /etc/conda && printf 'channel_alias: http://upstream.example/conda\nchannels: [conda-forge]\n' >/etc/conda/.condarc"
    must root_on 1 "$install /var/cache/lab/chrony/*.deb"
    must root_on 2 "$install /var/cache/lab/systemd/*.deb && systemctl start systemd-resolved systemd-timesyncd"
    must root_on 3 "$install /var/cache/lab/chrony/*.deb
        printf '%s\n' '$SITE_SOURCE' '${SITE_SOURCE/ main/-updates main}' 'deb http://gone.example/debian stable main' >/etc/apt/sources.list
        printf '[global]\nindex-url = http://gone.example/simple\ntimeout = 7' >/etc/pip.conf
        chown $LAB_USER:adm /etc/pip.conf && chmod 664 /etc/pip.conf"
    for index in 0 1 2 3; do PRISTINE[index]=$(tree_of "$index"); done
    configure_fully
    must sky bundle
    judge 'an ordinary user bundles, from the upstreams that the machine names' ended_with 0 'Wrote airgap.bundle'
}
