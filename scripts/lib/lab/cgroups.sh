# shellcheck shell=bash
# Each machine lives in a cgroup subtree below the caller's own, so that the caller's limits hold
# and so that we know exactly which processes are the lab's.

# One line for each hierarchy that systemd needs: one on cgroup v2, up to three on a hybrid machine.
own_cgroups() {
    local controllers path
    while IFS=: read -r _ controllers path; do
        if [[ -e /sys/fs/cgroup/cgroup.controllers ]]; then
            [[ -n $controllers ]] || echo "/sys/fs/cgroup${path%/}"
        elif [[ $controllers =~ ^(|name=systemd|pids)$ ]]; then
            controllers=${controllers#name=}
            [[ ! -d /sys/fs/cgroup/${controllers:=unified} ]] || echo "/sys/fs/cgroup/$controllers${path%/}"
        fi
    done </proc/self/cgroup
}

record_cgroups() { own_cgroups | sed "s|\$|/$LAB_NAME|" >"$LAB_DIR/cgroups"; }

# enter_cgroup NAME: moves this process.
enter_cgroup() {
    local tree
    while read -r tree; do
        mkdir -p "$tree/$1"
        echo "$BASHPID" >"$tree/$1/cgroup.procs"
    done <"$LAB_DIR/cgroups"
}

kill_and_remove() {
    [[ -d $1 ]] || return 0
    find "$1" -name cgroup.procs -exec cat {} + | grep -vx 0 | xargs -r kill -KILL
    find "$1" -depth -type d -delete
}

# end_cgroup NAME: a power cut for what runs in it. The empty name is the whole lab.
end_cgroup() {
    local tree
    [[ -f $LAB_DIR/cgroups ]] || return 0
    while read -r tree; do
        wait_until 30 kill_and_remove "$tree/$1" || die "processes in $tree/$1 will not end"
    done <"$LAB_DIR/cgroups"
}
