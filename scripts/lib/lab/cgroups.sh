# shellcheck shell=bash
# Each machine lives in a cgroup subtree below the caller's own, so that the caller's limits hold
# and so that we know exactly which processes are the lab's.

# One line for each hierarchy that is mounted: one on cgroup v2, several on a hybrid machine.
own_cgroups() {
    local controllers path
    while IFS=: read -r _ controllers path; do
        if [[ -e /sys/fs/cgroup/cgroup.controllers ]]; then
            [[ -n $controllers ]] || echo "/sys/fs/cgroup${path%/}"
        else
            controllers=${controllers#name=}
            [[ ! -d /sys/fs/cgroup/${controllers:=unified} ]] || echo "/sys/fs/cgroup/$controllers${path%/}"
        fi
    done </proc/self/cgroup
}

make_cgroups() {
    local tree
    own_cgroups | sed "s|\$|/$LAB_NAME|" >"$LAB_DIR/cgroups"
    while read -r tree; do
        mkdir -p "$tree"
        # A new cpuset of v1 has no CPU, and takes no process.
        if [[ -e $tree/cpuset.mems && -e $tree/cgroup.clone_children ]]; then
            cp "$tree/../cpuset.cpus" "$tree/../cpuset.mems" "$tree/"
            echo 1 >"$tree/cgroup.clone_children"
        fi
    done <"$LAB_DIR/cgroups"
}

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
