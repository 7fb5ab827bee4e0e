# shellcheck shell=bash source-path=SCRIPTDIR
# The lab, for the scripts that use it. Needs common.sh.

# shellcheck source=lab/layout.sh
. "$REPO/scripts/lib/lab/layout.sh"
# shellcheck source=lab/cgroups.sh
. "$REPO/scripts/lib/lab/cgroups.sh"
# shellcheck source=lab/image.sh
. "$REPO/scripts/lib/lab/image.sh"
# shellcheck source=lab/machine.sh
. "$REPO/scripts/lib/lab/machine.sh"
# shellcheck source=lab/head.sh
. "$REPO/scripts/lib/lab/head.sh"
export LAB_NAME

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
    local index
    ! lab_is_up || die "a lab is already up" "remove it with 'scripts/lab down'"
    (($(ulimit -Hn) >= 16384)) || ulimit -n 16384 ||
        die "the lab needs a hard open-file limit of 16384" "raise this shell's limit"
    install_packages systemd-container mmdebstrap iproute2 openssh-client
    lab_down
    mkdir -p "$LAB_SHARE"
    build_image
    share_programs
    make_cgroups
    ssh-keygen -q -t ed25519 -N '' -C lab -f "$LAB_KEY"
    make_network "$LAB_SWITCH" 10.77.0.1
    make_network "$LAB_OUTSIDE" "$OUTSIDE_ADDRESS"
    for ((index = 0; index <= $1; index++)); do
        make_disk "$index"
        power_on "$index"
    done
    for ((index = 0; index <= $1; index++)); do await_boot "$index"; done
    equip_head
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
