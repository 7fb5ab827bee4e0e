# shellcheck shell=bash source-path=SCRIPTDIR
# The lab, for the scripts that use it. Needs common.sh.

# shellcheck source=lab/layout.sh
. "$REPO/scripts/lib/lab/layout.sh"
# shellcheck source=lab/cgroups.sh
. "$REPO/scripts/lib/lab/cgroups.sh"
# shellcheck source=dependencies.sh
. "$REPO/scripts/lib/dependencies.sh"
# shellcheck source=lab/age.sh
. "$REPO/scripts/lib/lab/age.sh"
# shellcheck source=lab/image.sh
. "$REPO/scripts/lib/lab/image.sh"
# shellcheck source=lab/machine.sh
. "$REPO/scripts/lib/lab/machine.sh"
# shellcheck source=lab/guest-image.sh
. "$REPO/scripts/lib/lab/guest-image.sh"
# shellcheck source=lab/guest.sh
. "$REPO/scripts/lib/lab/guest.sh"
# shellcheck source=lab/links.sh
. "$REPO/scripts/lib/lab/links.sh"
# shellcheck source=lab/head.sh
. "$REPO/scripts/lib/lab/head.sh"
export LAB_NAME
# What new machines run on: "shared" makes containers; "uml" and "qemu" give each a kernel.
LAB_KERNEL=${LAB_KERNEL:-shared}

require_root() { ((EUID == 0)) || die "the lab needs root" "run this with sudo"; }

# make_network NAMESPACE ADDRESS
make_network() {
    ip netns add "$1"
    ip -n "$1" link set lo up
    ip -n "$1" link add lan address 02:00:00:00:ff:01 type bridge
    ip -n "$1" address add "$2/24" dev lan
    ip -n "$1" link set lan up
}

# lab_up BLADES
lab_up() {
    ! lab_is_up || die "a lab is already up" "remove it with 'scripts/lab down'"
    (($(ulimit -Hn) >= 16384)) || ulimit -n 16384 ||
        die "the lab needs a hard open-file limit of 16384" "raise this shell's limit"
    install_packages systemd-container mmdebstrap iproute2 openssh-client
    lab_down
    mkdir -p "$LAB_SHARE"
    share_programs
    make_cgroups
    ssh-keygen -q -t ed25519 -N '' -C lab -f "$LAB_KEY"
    make_network "$LAB_SWITCH" 10.77.0.1
    make_network "$LAB_OUTSIDE" "$OUTSIDE_ADDRESS"
    # shellcheck disable=SC2046
    boot_bare $(seq 0 "$1")
    equip_head
}

# each_at_once FUNCTION INDEX...: fails when any call does.
each_at_once() {
    local index pid pids=() status=0
    for index in "${@:2}"; do
        "$1" "$index" &
        pids+=($!)
    done
    for pid in "${pids[@]}"; do wait "$pid" || status=1; done
    return "$status"
}

# boot_bare INDEX...: boots each from a new disk, whether or not the lab had that machine.
boot_bare() {
    local index
    case $LAB_KERNEL in
        shared) build_image ;;
        uml | qemu)
            install_packages e2fsprogs qemu-system-x86
            build_guest_image
            ;;
        *) die "LAB_KERNEL is '$LAB_KERNEL'" "set it to shared, uml or qemu" ;;
    esac
    each_at_once end_cgroup "$@"
    each_at_once remove_disk "$@"
    for index; do
        if [[ $LAB_KERNEL == shared ]]; then make_disk "$index"; else make_guest_disk "$index" "$LAB_KERNEL"; fi
        power_on "$index"
    done
    for index; do await_boot "$index"; done
}

lab_down() {
    local namespace
    end_cgroup ''
    for namespace in "$LAB_SWITCH" "$LAB_OUTSIDE"; do
        [[ ! -e /run/netns/$namespace ]] || ip netns delete "$namespace"
    done
    rm -rf --one-file-system "$LAB_DIR"
}

# Also on Ctrl-C or a failure. A second Ctrl-C must not cut the clean-up short.
remove_lab_on_exit() {
    trap 'trap "" INT TERM HUP; lab_down; say "removed the lab"' EXIT
    trap 'exit 130' INT
    trap 'exit 143' TERM HUP
}
