# shellcheck shell=bash

# measure_size NAME: in the folder of that name.
measure_size() {
    cd "$1" || exit
    timed "../bundle-$1" "${WITH_PEAK[@]}" "$SKY" bundle -f bundle.yaml
    cp peak peaks
    rm -rf cache
    timed "../verify-$1" "${WITH_PEAK[@]}" "$SKY" verify airgap.bundle
    cat peak >>peaks
    bare_rack 2
    watch_agents
    timed_on_rack "../setup-$1" "${WITH_PEAK[@]}" "${SETUP[@]}"
    cat peak >>peaks
    require_delivered
    record_agents "../session-$1" "../mirror-$1"
    record "../head-$1" "$(sort -n peaks | tail -n 1)"
    rm airgap.bundle airgap.lock
    cd .. || exit
}

row_scale() {
    local run work
    mkdir tenth whole
    (cd tenth && lay_wheels $((SCALE_MIB / 10)) $((SCALE_ARTIFACTS / 10)) && list_wheels)
    (cd whole && lay_wheels "$SCALE_MIB" "$SCALE_ARTIFACTS" && list_wheels)
    for ((run = 1; run <= RUNS; run++)); do
        measure_size tenth
        measure_size whole
    done
    for work in bundle verify setup; do judge "$work" s "$work-whole" 'a tenth' "$work-tenth" --at-most 12; done
    judge 'the head' MB head-whole 'a tenth' head-tenth --under 150
    judge 'the agent, receiving' MB session-whole 'a tenth' session-tenth --under 60
    judge 'the agent, as the mirror' MB mirror-whole 'a tenth' mirror-tenth --under 60
}
