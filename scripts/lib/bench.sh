# shellcheck shell=bash source-path=SCRIPTDIR
# The benchmark's frame. Needs common.sh and lab.sh. Each row is a function in bench/rows/.

BENCH_LIB=$REPO/scripts/lib/bench
BENCH_CACHE=$DEV_CACHE/bench
BENCH_WORK=$DEV_CACHE/$LAB_NAME-work

# shellcheck source=bench/sizes.sh
. "$BENCH_LIB/sizes.sh"
# shellcheck source=bench/measure.sh
. "$BENCH_LIB/measure.sh"
# shellcheck source=bench/wheels.sh
. "$BENCH_LIB/wheels.sh"
# shellcheck source=bench/rack.sh
. "$BENCH_LIB/rack.sh"
# shellcheck source=bench/peers.sh
. "$BENCH_LIB/peers.sh"

end_bench() {
    local pid
    trap '' INT TERM HUP
    for pid in $(jobs -pr); do stop "$pid"; done
    lab_down
    rm -rf --one-file-system "$BENCH_WORK"
}

begin_bench() {
    trap end_bench EXIT
    trap 'exit 130' INT
    trap 'exit 143' TERM HUP
    rm -rf --one-file-system "$BENCH_WORK"
    mkdir -p "$BENCH_WORK" "$BENCH_CACHE"
    [[ -z $OTHER_SIZES ]] || echo "NOT THE BENCHMARK, as the sizes differ:$OTHER_SIZES"
    echo "$(uname -m), $(nproc) cores, TCP with $(</proc/sys/net/ipv4/tcp_congestion_control);" \
        "medians of $RUNS, with the ratio's range in brackets"
}

# Runs $ROW in an empty folder.
run_row() {
    local started=$SECONDS
    mkdir "$BENCH_WORK/$ROW"
    cd "$BENCH_WORK/$ROW" || exit
    # shellcheck source=/dev/null
    . "$BENCH_LIB/rows/$ROW.sh"
    "row_$ROW"
    cd / || exit
    rm -rf --one-file-system "${BENCH_WORK:?}/$ROW"
    say "$ROW took $((SECONDS - started)) s"
}

conclude() {
    echo "$HELD ok, $MISSED missed, $SKIPPED skipped in $SECONDS s${OTHER_SIZES:+; NOT THE BENCHMARK}"
    ((MISSED + SKIPPED == 0))
}
