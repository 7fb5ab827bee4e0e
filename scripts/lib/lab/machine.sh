# shellcheck shell=bash
# One machine: systemd-nspawn, booted from its disk, with its cables plugged in.

REBOOT_STATUS=133 # How systemd-nspawn says "reboot".

# plug INTERFACE ADDRESS NAMESPACE PORT
plug() {
    ip -n "$3" link delete "$4" 2>/dev/null || true
    # A fixed hardware address keeps the neighbours' ARP caches right across a reboot.
    ip link add "$1" address "02:00:00:00:0${1#eth}:$(printf %02x "${2##*.}")" type veth \
        peer name "$4" netns "$3"
    ip -n "$3" link set "$4" master lan up
    ip address add "$2/24" dev "$1"
    ip link set "$1" up
}

# boot INDEX: runs in mount and network namespaces of its own, until the machine halts or reboots.
boot() {
    local disk=$LAB_DIR/machines/$1
    enter_cgroup "$1/boot$BASHPID"
    ip link set lo up
    plug eth0 "$(address_of "$1")" "$LAB_SWITCH" "port$1"
    (($1 > 0)) || plug eth1 "$HEAD_PRODUCTION_ADDRESS" "$LAB_OUTSIDE" head
    mount -t overlay overlay "$disk/root" \
        -o "lowerdir=$(readlink "$disk/image"),upperdir=$disk/changes,workdir=$disk/work"
    # A fresh /run, as a machine that lost power leaves nspawn's bookkeeping behind.
    mkdir -p /run/systemd/nspawn
    mount -t tmpfs tmpfs /run/systemd/nspawn
    # For pods: the machine's own network sysctls, runc's system calls, and a disk for containerd's
    # overlays, which cannot lie on an overlay.
    mkdir -p "$disk/containerd"
    SYSTEMD_NSPAWN_API_VFS_WRITABLE=network SYSTEMD_NSPAWN_LOCK=0 exec systemd-nspawn --boot --quiet --keep-unit --register=no \
        --directory="$disk/root" --machine="$LAB_NAME-$1" --hostname="$(name_of "$1")" \
        --network-namespace-path=/proc/self/ns/net --console=read-only --link-journal=no \
        --resolv-conf=off --timezone=off --rlimit="RLIMIT_NOFILE=$(ulimit -Hn)" \
        --drop-capability=CAP_SYS_TIME,CAP_SYS_RESOURCE,CAP_SYS_MODULE,CAP_AUDIT_CONTROL \
        --capability=CAP_NET_ADMIN --system-call-filter='@keyring bpf' \
        --bind="$disk/containerd:/var/lib/containerd" --bind-ro="$LAB_SHARE:/mnt/share"
}

# keep_powered INDEX
keep_powered() {
    local status=$REBOOT_STATUS isolated=(unshare --mount --net)
    ! has_own_kernel "$1" || isolated=(in_namespace "$LAB_SWITCH" unshare --mount)
    enter_cgroup "$1/power"
    while ((status == REBOOT_STATUS)); do
        "${isolated[@]}" "$REPO/scripts/lab" _boot "$1" && status=0 || status=$?
    done
}

power_on() {
    setsid --fork "$REPO/scripts/lab" _keep-powered "$1" </dev/null >>"$LAB_DIR/machines/$1/console.log" 2>&1
}

await_boot() {
    local seconds=90
    ! has_own_kernel "$1" || seconds=400
    wait_until "$seconds" ssh_as root "$1" true ||
        die "$(name_of "$1") did not come up:"$'\n'"$(tail -n 15 "$LAB_DIR/machines/$1/console.log")"
    ssh_as root "$1" systemctl is-system-running --wait >/dev/null || true
}

# init_of INDEX: the process id of its systemd.
init_of() {
    local tree list pid
    while read -r tree; do
        for list in "$tree/$1"/boot*/payload/init.scope/cgroup.procs; do
            if [[ -f $list ]] && read -r pid <"$list"; then
                echo "$pid"
                return
            fi
        done
    done <"$LAB_DIR/cgroups"
    die "$(name_of "$1") is off" "boot it with 'scripts/lab on $(name_of "$1")'"
}

# in_network_of INDEX COMMAND...: a program of this machine, behind that one's link.
in_network_of() {
    local pid
    pid=$(init_of "$1") && nsenter --target "$pid" --net "${@:2}"
}

# in_machine INDEX COMMAND...: as root, with no login and no traffic.
in_machine() {
    local pid
    pid=$(init_of "$1") && nsenter --target "$pid" --mount --net --pid --uts --ipc --root --wd \
        /usr/bin/env -i PATH=/usr/sbin:/usr/bin "${@:2}"
}
