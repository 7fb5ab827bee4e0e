# shellcheck shell=bash
# Timing commands, and judging the figures.

HELD=0 MISSED=0 SKIPPED=0

helper() { python3 "$BENCH_LIB/$1.py" "${@:2}"; }

# must COMMAND...: leaves what it prints in the files "output" and "errors".
must() {
    "$@" </dev/null >output 2>errors || die "'$*' failed:"$'\n'"$(tail -n 20 errors output)"
}

# seconds_since START [END]: both are values of EPOCHREALTIME.
seconds_since() {
    local end=${2:-$EPOCHREALTIME}
    local micros=$((${end/./} - ${1/./}))
    printf '%d.%06d\n' $((micros / 1000000)) $((micros % 1000000))
}

# record SERIES VALUE: a series is a file in the row's folder, with one line for each run.
record() {
    echo "$2" >>"$1.series"
    say "$ROW: $1 $2"
}

# timed SERIES COMMAND...
timed() {
    # No command pays for writing out what the one before left in memory.
    sync --file-system .
    local started=$EPOCHREALTIME
    must "${@:2}"
    record "$1" "$(seconds_since "$started")"
}

# Before a command, this leaves its peak resident size in KiB in the file "peak".
# shellcheck disable=SC2034
WITH_PEAK=(/usr/bin/time -f %M -o peak)

# judge WHAT UNIT OUR_SERIES PEER PEER_SERIES TARGET_OPTION...: prints a line; see verdict.py.
judge() {
    local line
    line=$(helper verdict "$ROW: $1" "$2" "$3.series" "$4" "$5.series" "${@:6}") || exit
    echo "$line"
    if [[ $line == *' ok' ]]; then HELD=$((HELD + 1)); else MISSED=$((MISSED + 1)); fi
}

miss() {
    echo "$ROW: $1: MISSED"
    MISSED=$((MISSED + 1))
}

skip() {
    echo "$ROW: $1: skipped"
    SKIPPED=$((SKIPPED + 1))
}

note() { echo "    $*"; }

has_ended() { ! kill -0 "$1"; }

# stop PID: ends a job of this shell.
stop() {
    kill "$1" 2>/dev/null || true
    wait_until 10 has_ended "$1" || kill -KILL "$1"
    wait "$1" || true
}
