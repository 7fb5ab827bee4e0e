# shellcheck shell=bash
# The disk and the kernels of machines that have a kernel of their own. The disk is Debian 13 with
# the habits of Ubuntu Server, and none of Ubuntu's packages.

GUEST_SUITE=trixie
GUEST_IMAGE=$DEV_CACHE/guest-$(cat "${BASH_SOURCE[0]}" "$REPO"/scripts/lib/lab/{age,image}.sh | sha256sum | cut -c1-12)

GUEST_PACKAGES=(linux-image-cloud-amd64 tiny-initramfs udev kmod e2fsprogs apparmor netplan.io systemd-resolved
    systemd-timesyncd cloud-init ufw needrestart unattended-upgrades sudo-rs)

dress_like_ubuntu() {
    local root=$1 name
    ln -sf ../run/systemd/resolve/stub-resolv.conf "$root/etc/resolv.conf"
    systemctl --root="$root" -q disable ssh.service
    systemctl --root="$root" -q enable ssh.socket systemd-{networkd,resolved,timesyncd}
    # cloud-init must never look for a metadata server.
    cat >"$root/etc/cloud/cloud.cfg.d/90-lab.cfg" <<'TEXT'
datasource_list: [NoCloud, None]
system_info: {network: {renderers: [netplan], activators: [netplan]}}
apt: {preserve_sources_list: true}
swap: {filename: /swap.img, size: 268435456}
manage_etc_hosts: true
ssh_deletekeys: false
ssh_genkeytypes: []
users: []
TEXT
    # shellcheck disable=SC2016
    echo '$nrconf{restart} = "a";' >"$root/etc/needrestart/conf.d/lab.conf"
    echo 'fs.nr_open = 1048576' >"$root/etc/sysctl.d/60-lab.conf"
    # User-Mode Linux is built without nftables for IP. A machine under QEMU switches back.
    for name in iptables ip6tables; do chroot "$root" update-alternatives --quiet --set "$name" "/usr/sbin/$name-legacy"; done
}

# User-Mode Linux is a program, and needs its own release's libc.
unpack_user_mode_linux() {
    local deb
    APT_ARCHITECTURE=amd64 fetch_from_debian deb "$GUEST_SUITE" download user-mode-linux libc6
    for deb in *.deb; do dpkg-deb -x "$deb" "$1"; done
    mkdir "$1"/{dev,proc,machine,share,tmp}
    ln -s usr/lib usr/lib64 "$1/"
}

build_guest_image() {
    [[ ! -d $GUEST_IMAGE ]] || return 0
    say "building the disk for machines with their own kernel (once)"
    local partial=$GUEST_IMAGE.partial root=$GUEST_IMAGE.partial/root version
    rm -rf --one-file-system "$partial"
    mkdir -p "$root/etc/tiny-initramfs"
    bootstrap "$GUEST_SUITE" "$root" head "${GUEST_PACKAGES[@]}"
    version=$(basename "$root"/lib/modules/*)
    chroot "$root" mktirfs -o /boot/lab -m no -M no --include-modules=virtio_pci,virtio_blk,ext4 "$version"
    mv "$root/boot/lab" "$partial/initrd"
    cp "$root/boot/vmlinuz-$version" "$partial/kernel"
    in_scratch unpack_user_mode_linux "$partial/uml"
    mv "$partial"/uml/usr/lib/uml/modules/* "$root/usr/lib/modules/"

    add_lab_users "$root"
    dress_like_ubuntu "$root"
    age_packages "$root" openssh curl iproute2 iptables kmod systemd
    # Unlike a container, these machines must flush what dpkg unpacks.
    rm -f "$root"/etc/{hostname,dpkg/dpkg.cfg.d/99mmdebstrap}
    mkdir -p "$root/mnt/share"
    chroot "$root" /lib/systemd/systemd-update-done 2>/dev/null || true
    mke2fs -q -t ext4 -O ^orphan_file -d "$root" "$partial/disk" 24G
    rm -rf --one-file-system "$root"
    mv "$partial" "$GUEST_IMAGE"
}
