# shellcheck shell=bash disable=SC2034,SC2016,SC2119,SC2120
# A head and four blades on slow links, so that a fault can strike in the middle of a copy.

SITE=$LAB_DIR/site
SKY=$BUILD_DIR/bin/sky-airgap
STATE=/var/lib/sky-airgap
SIZE=$((24 << 20))
BLADES=(1 2 3 4)

# write_config [LINE...]
write_config() {
    printf '%s\n' 'bundle: {files: [data]}' 'cache_dir: cache' 'keep_free: 0' "head: $(address_of 0)" \
        "ssh: {user: $LAB_USER, key: $LAB_KEY, known_hosts: $LAB_DIR/known_hosts}" \
        'nodes: ["10.77.0.[11-14]"]' "$@" >"$SITE/airgap.yaml"
}

shape_all() {
    local index
    for index in 0 "${BLADES[@]}"; do shape_link "$index" "$1"; done
}

prepare_relay_site() {
    mkdir -p "$SITE/data"
    write_config
    shape_all 40mbit
    ON_HEAD=(nsenter --target "$(init_of 0)" --net)
}

# new_content [BUNDLE_OPTION...]: replaces the large file, and bundles it.
new_content() {
    head -c "$SIZE" /dev/urandom >"$SITE/data/weights"
    HASH=$(sha256sum <"$SITE/data/weights" | cut -c1-64)
    must "$SKY" bundle -f "$SITE/airgap.yaml" --update "$@"
}

node() { "${ON_HEAD[@]}" "$SKY" node "$@" -f "$SITE/airgap.yaml"; }

# begin_setup [OPTION...]: in the background. end_setup captures it.
begin_setup() {
    "${ON_HEAD[@]}" "$SKY" node setup --json --verbose -f "$SITE/airgap.yaml" "$@" >"$SITE/report" 2>"$SITE/log" </dev/null &
    SETUP=$!
}
end_setup() {
    wait "$SETUP" && STATUS=0 || STATUS=$?
    OUTPUT=$(grep -v 'running ' "$SITE/log"; jq -c '.nodes[]? | {host, state, content, notes}' "$SITE/report")
}
run_setup() {
    begin_setup "$@"
    end_setup
}

# reports STATUS JQ_TEST: of the last setup. $size is that of the large file.
reports() { ((STATUS == $1)) && jq -e --argjson size "$SIZE" ".nodes | $2" "$SITE/report" >/dev/null; }

# serves INDEX...: their mirrors give the large file's very bytes.
serves() {
    local index
    for index; do
        [[ $(in_machine "$index" curl -fsS 127.0.0.1:7480/files/data/weights | sha256sum) == "$HASH  -" ]] || return
    done
}

has_a_third() { (($(in_machine "$1" stat -c %s "$STATE/blobs/incoming/$HASH") > SIZE / 3)); }
await_a_third() { wait_until 120 has_a_third "$1" || die "the copy to blade$1 did not begin: $(<"$SITE/log")"; }

# signal_agent SIGNAL INDEX: the one that the running setup started there.
signal_agent() { in_machine "$2" sh -c "kill -$1 \$(pgrep -u root -x sky-airgap-agen)"; }

sent_by_head() { in_machine 0 cat /sys/class/net/eth0/statistics/tx_bytes; }

sends_fewer_agents_than_blades() {
    local before
    before=$(sent_by_head)
    node setup --dry-run && (($(sent_by_head) - before < ${#BLADES[@]} * $(gzip -c "$SKY-agent" | wc -c)))
}
