# shellcheck shell=bash
# One machine with a kernel of its own: User-Mode Linux, which is quick enough for a cluster, or
# QEMU in software, which has nftables. A power cut loses its page cache.

GUEST_MEMORY_MIB=3072

hardware_address() { printf '02:00:00:00:%02x:%02x' "$1" "$((10 + $2))"; }

# put_on_disk DISK FILE MODE <CONTENT: the file's folder must exist.
put_on_disk() {
    install -m "$3" /dev/stdin "$1.next"
    printf 'cd %s\nrm %s\nwrite %s %s\n' "${2%/*}" "${2##*/}" "$1.next" "${2##*/}" | debugfs -w -f - "$1" &>/dev/null
}

# make_guest_disk INDEX KERNEL
make_guest_disk() {
    local folder=$LAB_DIR/machines/$1 file mode links
    make_disk "$1"
    echo "$2" >"$folder/kernel"
    cp --sparse=always "$GUEST_IMAGE/disk" "$folder/"
    while read -r mode file; do
        put_on_disk "$folder/disk" "$file" "$mode" <"$folder/changes$file"
    done < <(find "$folder/changes" -type f -printf '%m /%P\n')
    links="lan: {match: {macaddress: '$(hardware_address 0 "$1")'}, addresses: [$(address_of "$1")/24]}"
    (($1 > 0)) || links+=", production: {match: {macaddress: '$(hardware_address 1 0)'},
        addresses: [$HEAD_PRODUCTION_ADDRESS/24], routes: [{to: default, via: $OUTSIDE_ADDRESS}]}"
    put_on_disk "$folder/disk" /etc/cloud/cloud.cfg.d/95-machine.cfg 644 <<TEXT
datasource: {NoCloud: {meta-data: {instance-id: lab-$1, local-hostname: $(name_of "$1")}, user-data: "#cloud-config\n{}"}}
network: {version: 2, ethernets: {$links}}
TEXT
}

# plug_tap PORT BRIDGE
plug_tap() {
    ip link show "$1" &>/dev/null || ip tuntap add "$1" mode tap
    ip link set "$1" master "$2" up
}

# A machine's taps all lie in the switch's namespace, so the outside network is led into it.
extend_outside_network() {
    ! ip link show outside &>/dev/null || return 0
    ip link add outside up type bridge
    ip link add to-outside up master outside type veth peer name head netns "$LAB_OUTSIDE"
    ip -n "$LAB_OUTSIDE" link set head master lan up
}

boot_user_mode_linux() {
    local kit=$GUEST_IMAGE/uml
    # Without gro, downloads stall.
    local links=("vec0:transport=tap,ifname=port$1,gro=1,mac=$(hardware_address 0 "$1")")
    if (($1 == 0)); then
        extend_outside_network
        plug_tap production outside
        links+=("vec1:transport=tap,ifname=production,gro=1,mac=$(hardware_address 1 0)")
    fi
    mount --bind /proc "$kit/proc"
    mount --rbind /dev "$kit/dev"
    mount --bind "$LAB_DIR/machines/$1" "$kit/machine"
    mount --bind -o ro "$LAB_SHARE" "$kit/share"
    mount -t tmpfs -o size=8G none "$kit/tmp" # Its memory, which must allow execution.
    # Its own reboot would lose the taps, so it ends, and is started again as a container is.
    TMPDIR=/tmp HOME=/tmp chroot "$kit" /usr/bin/linux.uml noreboot "mem=${GUEST_MEMORY_MIB}M" ubd0=/machine/disk \
        root=/dev/ubda rw seccomp=on hostfs=/share systemd.mount-extra=none:/mnt/share:hostfs:ro "${links[@]}" \
        con=null con0=null,fd:1 ssl=null net.ifnames=0 lsm=apparmor
    return "$REBOOT_STATUS"
}

boot_qemu() {
    # cache=unsafe loses nothing that the guest has written out, as long as this machine stays up.
    exec qemu-system-x86_64 -M q35 -accel tcg -cpu Nehalem -m 1024 -nodefaults -display none -serial stdio \
        -kernel "$GUEST_IMAGE/kernel" -initrd "$GUEST_IMAGE/initrd" -device virtio-rng-pci \
        -append 'root=/dev/vda rw console=ttyS0 quiet net.ifnames=0 mitigations=off systemd.ssh_auto=no no_timer_check tsc=reliable' \
        -drive "file=$LAB_DIR/machines/$1/disk,format=raw,if=virtio,cache=unsafe" \
        -netdev "tap,id=lan,ifname=port$1,script=no,downscript=no" \
        -device "virtio-net-pci,netdev=lan,romfile=,mac=$(hardware_address 0 "$1")"
}

has_own_kernel() { [[ -f $LAB_DIR/machines/$1/kernel ]]; }

# boot_guest INDEX: runs in the switch's network namespace, and a mount namespace of its own.
boot_guest() {
    enter_cgroup "$1/boot$BASHPID"
    plug_tap "port$1" lan
    if [[ $(<"$LAB_DIR/machines/$1/kernel") == qemu ]]; then boot_qemu "$1"; else boot_user_mode_linux "$1"; fi
}
