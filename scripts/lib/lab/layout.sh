# shellcheck shell=bash disable=SC2034
# The lab's names and addresses. Machine 0 is the head, and machine N is bladeN.
#
#   outside ---- 192.0.2.0/24 ---- head ---- 10.77.0.0/24 ---- blade1, blade2, ...
#
# Both networks live in namespaces of their own, and neither has an uplink.

LAB_NAME=${LAB_NAME:-airgap-lab}
LAB_DIR=$DEV_CACHE/$LAB_NAME
LAB_SHARE=$LAB_DIR/share # /mnt/share, read-only, on every machine
LAB_KEY=$LAB_DIR/id_ed25519
LAB_SWITCH=$LAB_NAME-lan
LAB_OUTSIDE=$LAB_NAME-outside
HEAD_PRODUCTION_ADDRESS=192.0.2.10
OUTSIDE_ADDRESS=192.0.2.80
LAB_USER=ops

address_of() { echo "10.77.0.$((10 + $1))"; }
name_of() { if (($1 == 0)); then echo head; else echo "blade$1"; fi; }

# index_of NAME_OR_NUMBER
index_of() {
    local index=${1#blade}
    [[ $index != head ]] || index=0
    [[ $index =~ ^[0-9]+$ && -d $LAB_DIR/machines/$index ]] ||
        die "the lab has no machine '$1'" "name head, blade1, blade2 and so on, after 'scripts/lab up'"
    echo "$index"
}

lab_is_up() { [[ -e /run/netns/$LAB_SWITCH ]]; }

# in_namespace NAME COMMAND...
in_namespace() { nsenter "--net=/run/netns/$1" "${@:2}"; }

# ssh_as USER INDEX [SSH_OPTION...] [COMMAND]
ssh_as() {
    in_namespace "$LAB_SWITCH" ssh -F /dev/null -i "$LAB_KEY" -o IdentitiesOnly=yes -o BatchMode=yes \
        -o "UserKnownHostsFile=$LAB_DIR/known_hosts" -o ConnectTimeout=15 -o LogLevel=ERROR \
        -o KexAlgorithms=curve25519-sha256 \
        "$1@$(address_of "$2")" "${@:3}"
}
