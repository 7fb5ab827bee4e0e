# shellcheck shell=bash

row_first() {
    local run
    lay_wheels "$WHEELS_MIB"
    bundle_wheels
    tar -cf wheels.tar wheels
    for ((run = 1; run <= RUNS; run++)); do
        bare_rack "$BLADES"
        shape_rack "$LINK_MBIT"
        plain_copy copy wheels.tar
        timed_on_rack setup "${SETUP[@]}"
        require_delivered
    done
    judge "$BLADES blades" s setup 'one copy' copy --at-most 1.25

    if ((WITH_RSYNC)); then
        install_on_rack rsync
        parallel_rsync rsync
        judge "$BLADES blades" s setup 'rsync, run once' rsync --times-faster 12
    else
        skip 'beside rsync'
    fi
}
