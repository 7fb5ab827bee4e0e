# shellcheck shell=bash
# The lab as the rows use it: one lab for the whole run, and RACK, the blades of the present row.

RACK=()
STORE=/var/lib/sky-airgap/blobs/sha256

# bare_rack BLADES: boots that many from new disks, with all links at full speed.
bare_rack() {
    mapfile -t RACK < <(seq "$1")
    if lab_is_up; then boot_bare "${RACK[@]}"; else lab_up "$1"; fi
    shape_link 0 off
    # Before a command, this puts it behind the head's link, under the same process id.
    ON_HEAD=(nsenter --target "$(init_of 0)" --net)
    # shellcheck disable=SC2034
    SETUP=("${ON_HEAD[@]}" "$SKY" node setup -f rack.yaml --bundle airgap.bundle --json)
    cat >rack.yaml <<YAML
head: $(address_of 0)
nodes: [$(addresses_of "${RACK[@]}" | paste -sd,)]
ssh: {user: $LAB_USER, key: $LAB_KEY, known_hosts: $LAB_DIR/known_hosts}
keep_free: 0
settings: {nofile: 16384, dns: [$(address_of 0)], proxy: "$LAB_PROXY"}
YAML
}

addresses_of() {
    local index
    for index; do address_of "$index"; done
}

# shape_rack MBIT
shape_rack() {
    local index
    for index in 0 "${RACK[@]}"; do shape_link "$index" "$1mbit"; done
}

# systemd keeps a user's manager for 10 s after a login, which would favour whoever comes next.
end_logins_on() { in_machine "$1" systemctl stop 'user@*.service'; }
end_logins() { each_at_once end_logins_on "${RACK[@]}"; }

# timed_on_rack SERIES COMMAND...
timed_on_rack() {
    end_logins
    timed "$@"
}

# Dies unless the last setup had nothing to do.
require_unchanged() {
    jq -e --argjson blades "${#RACK[@]}" '[.nodes[] | select(.state == "unchanged")] | length == $blades' \
        output >/dev/null || die "a setup that should have had nothing to do changed a blade"
}

# require_files FOLDER INDEX: that folder of the blade has every file of "expected".
require_files() {
    local found
    found=$(in_machine "$2" find "$1" -type f -exec openssl dgst -sha256 -r {} + | cut -c1-64 | sort)
    [[ -s expected && -z $(comm -23 expected - <<<"$found") ]] ||
        die "$1 on $(name_of "$2") lacks some of the bytes that were sent"
}

require_bundle_on() {
    require_files "$STORE" "$1"
    [[ $(in_machine "$1" curl -fsS 127.0.0.1:7480/healthz) == *"$bundle_id"* ]] ||
        die "the mirror of $(name_of "$1") does not serve the bundle"
}

# require_delivered [INDEX...]: by default, on the whole rack.
require_delivered() {
    local bundle_id
    bundle_id=$(id_of airgap.bundle)
    (($#)) || set -- "${RACK[@]}"
    each_at_once require_bundle_on "$@"
}

# install_on_rack SET: one of the lab image's optional sets.
install_on_rack() {
    local set=$1
    each_at_once install_set_on "${RACK[@]}"
}

install_set_on() {
    in_machine "$1" sh -c "DEBIAN_FRONTEND=noninteractive apt-get install -y /var/cache/lab/$set/*.deb" \
        </dev/null >"install$1.log" 2>&1 || die "could not install $set on $(name_of "$1"): $(tail "install$1.log")"
}

# The agents are not our children, so their high-water marks are read for as long as they live.
watch_agents() {
    local index folders=()
    for index in "${RACK[@]}"; do folders+=("/proc/$(init_of "$index")/root/proc"); done
    python3 "$BENCH_LIB/agent_peaks.py" "${folders[@]}" >agent-peaks &
    AGENT_WATCHER=$!
    wait_until 10 test -s agent-peaks || die "the agents' watcher did not start"
}

# record_agents SESSION_SERIES MIRROR_SERIES
record_agents() {
    local session mirror
    stop "$AGENT_WATCHER"
    read -r session mirror < <(tail -n 1 agent-peaks)
    record "$1" "$session"
    record "$2" "$mirror"
}
