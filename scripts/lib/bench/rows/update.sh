# shellcheck shell=bash

row_update() {
    local run
    lay_wheels 4
    bundle_wheels
    bare_rack "$UPDATE_BLADES"
    must "${SETUP[@]}"
    shape_rack "$UPDATE_MBIT"
    for ((run = 1; run <= RUNS; run++)); do
        timed_on_rack idle "${SETUP[@]}"
        require_unchanged
        rm -f wheels/update*
        helper make_wheels wheels update "$run" 8 $((UPDATE_MIB * 2 ** 20))
        bundle_wheels
        tar -cf update.tar wheels/update*
        plain_copy copy update.tar
        timed_on_rack whole "${SETUP[@]}"
        require_delivered
    done
    paste whole.series idle.series | awk '{ print $1 - $2 }' >update.series
    judge "$UPDATE_BLADES blades, less an idle run" s update 'one copy' copy --at-most 1.3
    note "the idle runs took $(xargs printf '%.1f s\n' <idle.series | paste -sd, | sed 's/,/, /g')"
}
