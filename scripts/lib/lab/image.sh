# shellcheck shell=bash
# The root file system that all machines share, and the disk that each lays over it.

# The head runs this checkout's sky-airgap, so by default the lab is the same Debian as this machine.
LAB_SUITE=${LAB_SUITE:-$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)}
LAB_IMAGE=$DEV_CACHE/image-$LAB_SUITE-$(cat "${BASH_SOURCE[0]}" "$REPO/scripts/lib/lab/age.sh" | sha256sum | cut -c1-12)

# No Python, pip or conda: a blade has only what sky-airgap brings.
IMAGE_PACKAGES=(systemd systemd-sysv dbus dbus-user-session libpam-systemd openssh-server sudo iproute2 procps curl
    ca-certificates)
# Left as debs in /var/cache/lab/SET, for the machines that want them.
declare -A OPTIONAL_SETS=(
    [head]="chrony dnsmasq-base tinyproxy-bin faketime python3 ?name(^libarchive13) ?name(^libyaml-cpp0)"
    [chrony]="chrony"
    [pip]="python3-pip"
    [python]="python3"
    [rsync]="rsync"
    [systemd]="systemd-resolved systemd-timesyncd"
)

add_lab_users() {
    local root=$1
    chroot "$root" useradd --create-home --shell /bin/bash "$LAB_USER"
    chroot "$root" useradd --create-home guest # Has no sudo.
    echo "$LAB_USER ALL=(ALL) NOPASSWD: ALL" >"$root/etc/sudoers.d/$LAB_USER"
    rm -f "$root"/etc/ssh/ssh_host_* "$root/etc/resolv.conf"
    truncate -s 0 "$root"/etc/{machine-id,resolv.conf,apt/sources.list}
}

lay_down_container_settings() {
    local root=$1 unit
    for unit in apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer \
        e2scrub_reap.service fstrim.timer console-getty.service systemd-binfmt.service \
        proc-sys-fs-binfmt_misc.automount sys-fs-fuse-connections.mount; do
        ln -s /dev/null "$root/etc/systemd/system/$unit"
    done

    # A low limit to start from, so that a check of the raised one can fail.
    mkdir -p "$root"/etc/systemd/{system.conf.d,system/{chrony,systemd-timesyncd}.service.d}
    printf '[Manager]\nDefaultLimitNOFILE=4096\n' >"$root/etc/systemd/system.conf.d/10-lab.conf"
    printf '%s - nofile 4096\n' '*' root >>"$root/etc/security/limits.conf"

    # The machines share this one's clock. They lack CAP_SYS_TIME, chronyd runs with -x, and both
    # time daemons are told to start all the same.
    echo 'DAEMON_OPTS="-x"' >"$root/etc/default/chrony"
    printf '[Unit]\nConditionCapability=\n' >"$root/etc/systemd/system/chrony.service.d/lab.conf"
    printf '[Unit]\nConditionCapability=\nConditionVirtualization=\n[Service]\nAmbientCapabilities=\n' \
        >"$root/etc/systemd/system/systemd-timesyncd.service.d/lab.conf"
}

# bootstrap SUITE ROOT SETS [PACKAGE...]
bootstrap() {
    local set hooks=()
    for set in $3; do
        hooks+=("--customize-hook=mkdir -p \"\$1/var/cache/lab/$set/partial\" &&
            APT_CONFIG=\$MMDEBSTRAP_APT_CONFIG apt-get install -qq --download-only \
            -o \"Dir::Cache::Archives=\$1/var/cache/lab/$set\" '${OPTIONAL_SETS[$set]// /"' '"}'")
    done
    unshare --mount mmdebstrap --quiet --mode=root --variant=apt --dpkgopt=force-unsafe-io --skip=check/empty \
        --include="${IMAGE_PACKAGES[*]} ${*:4}" "${hooks[@]}" "$1" "$2" "deb $(debian_mirror) $1 main"
}

build_image() {
    [[ ! -d $LAB_IMAGE ]] || return 0
    say "building the lab's Debian $LAB_SUITE image (once)"
    local partial=$LAB_IMAGE.partial
    rm -rf --one-file-system "$partial"
    bootstrap "$LAB_SUITE" "$partial" "${!OPTIONAL_SETS[*]}"
    add_lab_users "$partial"
    lay_down_container_settings "$partial"
    age_packages "$partial" openssh curl iproute2 procps
    mv "$partial" "$LAB_IMAGE"
}

remove_disk() { rm -rf --one-file-system "$LAB_DIR/machines/$1"; }

# make_disk INDEX
make_disk() {
    local disk=$LAB_DIR/machines/$1
    local etc=$disk/changes/etc
    mkdir -p "$disk"/{work,root} "$etc/ssh/sshd_config.d"
    ln -s "$LAB_IMAGE" "$disk/image"
    name_of "$1" >"$etc/hostname"
    printf '127.0.0.1 localhost\n127.0.1.1 %s\n' "$(name_of "$1")" >"$etc/hosts"
    od -An -N16 -tx1 /dev/urandom | tr -d ' ' >"$etc/machine-id"
    ssh-keygen -q -t ed25519 -N '' -C '' -f "$etc/ssh/ssh_host_ed25519_key"
    [[ ! -f $LAB_DIR/known_hosts ]] || sed -i "/^$(address_of "$1") /d" "$LAB_DIR/known_hosts"
    echo "$(address_of "$1") $(<"$etc/ssh/ssh_host_ed25519_key.pub")" >>"$LAB_DIR/known_hosts"
    install -m 644 "$LAB_KEY.pub" "$etc/ssh/lab_authorized_keys"
    echo 'AuthorizedKeysFile /etc/ssh/lab_authorized_keys .ssh/authorized_keys' \
        >"$etc/ssh/sshd_config.d/lab.conf"
}
