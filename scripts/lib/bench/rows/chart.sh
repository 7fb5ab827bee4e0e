# shellcheck shell=bash

row_chart() {
    local count picture=$REPO/docs/setup-time.svg
    if ((!WITH_RSYNC)); then
        skip 'beside rsync'
        return
    fi
    [[ -z $OTHER_SIZES ]] || picture=$BENCH_CACHE/not-the-benchmark.svg
    lay_wheels "$CHART_MIB"
    bundle_wheels
    for ((count = 1; count <= BLADES; count *= 2)); do
        bare_rack "$count"
        shape_rack "$LINK_MBIT"
        timed_on_rack setup "${SETUP[@]}"
        require_delivered
        install_on_rack rsync
        parallel_rsync rsync
        echo "$count" >>counts
    done
    paste counts setup.series rsync.series >points
    helper chart "$CHART_MIB MiB of wheels, $LINK_MBIT Mbit/s links, one run for each point" <points >chart.svg
    cp chart.svg "$picture"
    echo "chart: wrote $picture"
    awk '{ printf "    blades: %2d   node setup %6.1f s   rsync %6.1f s\n", $1, $2, $3 }' points
}
