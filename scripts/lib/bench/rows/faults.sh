# shellcheck shell=bash

# await_rack OPTION...: prints the time at which it happened; see await_rack.py.
await_rack() { in_namespace "$LAB_SWITCH" python3 "$BENCH_LIB/await_rack.py" --patience "$patience" "$@"; }

is_confirmed() { in_machine "$1" test ! -e /var/lib/sky-airgap/journal/pending.json; }

# setup_with_faults SLOW DEAD RUN
setup_with_faults() {
    local slow=$1 dead=$2 healthy addresses id started ended pid blamed
    mapfile -t healthy < <(printf '%s\n' "${RACK[@]}" | grep -vxe "$slow" -e "$dead")
    mapfile -t addresses < <(addresses_of "${healthy[@]}")
    id=$(id_of airgap.bundle)
    say "faults: blade$slow is slow and blade$dead dies"
    shape_link "$slow" "$((LINK_MBIT * 100))kbit"
    end_logins
    sync --file-system .

    started=$EPOCHREALTIME
    "${SETUP[@]}" </dev/null >setup.json 2>setup.log &
    pid=$!
    await_rack --while "$pid" received "port$dead" $((bytes / 2)) >/dev/null ||
        die "blade$dead never got half of the bundle: $(tail setup.log)"
    unplug "$dead"
    end_cgroup "$dead"
    ended=$(await_rack --while "$pid" serving "$id" "${addresses[@]}") ||
        die "the healthy blades did not finish: $(tail setup.log)"
    record healthy "$(seconds_since "$started" "$ended")"

    if (($3 == 1)); then
        ended=$(await_rack --while "$pid" serving "$id" "$(address_of "$slow")") ||
            die "the slow blade did not finish: $(tail setup.log)"
        record slow "$(seconds_since "$started" "$ended")"
        healthy+=("$slow")
        wait_until "$GRACE_SECONDS" has_ended "$pid" || true
        blamed=$(jq -r '.nodes[] | select(.state == "failed") | .host' setup.json)
        if [[ $blamed != "$(address_of "$dead")" ]]; then
            miss "$GRACE_SECONDS s after the slow blade, setup had not named blade$dead alone as failed"
        fi
    fi
    # A blade undoes a setup that is interrupted before its fresh login.
    wait_until 60 each_at_once is_confirmed "${healthy[@]}" || die "the healthy blades' setups were not confirmed"
    stop "$pid"
    require_delivered "${healthy[@]}"
}

row_faults() {
    local run bytes patience
    # The slow blade and the dead one: first and midway, midway and first, last and second.
    local places=("1 $((BLADES / 2 + 1))" "$((BLADES / 2)) 1" "$BLADES 2")
    lay_wheels "$WHEELS_MIB"
    bundle_wheels
    tar -cf wheels.tar wheels
    bytes=$(stat -c %s wheels.tar)
    patience=$((60 + (BLADES + 10) * bytes * 8 / (LINK_MBIT * 10 ** 6)))
    for ((run = 1; run <= RUNS; run++)); do
        bare_rack "$BLADES"
        shape_rack "$LINK_MBIT"
        plain_copy copy wheels.tar
        # shellcheck disable=SC2086
        setup_with_faults ${places[(run - 1) % 3]} "$run"
    done
    judge "$((BLADES - 2)) healthy blades" s healthy 'one copy' copy --at-most 1.5
    note "$(printf 'the slow blade, awaited in the first run, took %.1f s' "$(<slow.series)")"
}
