# shellcheck shell=bash disable=SC2034
# blade1 is the one that is set up; blade2 is a jump host.

CRASH_POINTS=0 SSH_SETUPS=0 BAD_INPUTS=0
BLADE=$(address_of 1)
STATE=/var/lib/sky-airgap

# preview NODE SSH_SECTION [PREFIX]: a dry run, which logs in, becomes root and starts the agent.
preview() {
    printf '%s\n' "nodes: [$1]" "ssh: {$2}" 'settings: {fuse: true}' | on 0 'cat >one.yaml'
    on 0 "${3:-} sky-airgap node setup --dry-run --verbose -f one.yaml"
}

# logs_in PROMISE NODE SSH_SECTION [PREFIX]
logs_in() {
    SSH_SETUPS=$((SSH_SETUPS + 1))
    works "$1" 'blade1 .*Dry run' preview "${@:2}"
}

# is_refused PROMISE REGEX NODE SSH_SECTION [PREFIX]
is_refused() {
    SSH_SETUPS=$((SSH_SETUPS + 1))
    fails "$1" 1 "$2" preview "${@:3}"
}

# another_sshd PORT OPTION...: on blade1, and known to the head.
another_sshd() {
    must root_on 1 "systemd-run --unit sshd-$1 /usr/sbin/sshd -D -p $*"
    wait_until 20 on 0 "ssh-keyscan -t ed25519 -p $1 $BLADE | grep . >>.ssh/known_hosts" ||
        die "the sshd on port $1 did not start"
}

know_the_blades() { on 0 'cat >.ssh/known_hosts' <"$LAB_DIR/known_hosts"; }

files_of_blade() {
    in_machine 1 sh -c "find /etc /opt -printf '%p %y %m %U:%G %l\n' | sort; find /etc /opt -type f -exec sha256sum {} + | sort -k2"
}

# blade_has FILES: what files_of_blade gave earlier.
blade_has() { diff <(echo "$1") <(files_of_blade); }
