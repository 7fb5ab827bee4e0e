# shellcheck shell=bash
# Checks for the suites that use the lab. One that fails is counted, and the suite goes on.

PASSED=0 FAILED=0 SKIPPED=0
OUTPUT='' STATUS=0
PATIENCE_SECONDS=60 # A suite on slow machines raises it.

# capture COMMAND...: leaves its output in OUTPUT and its exit status in STATUS.
capture() {
    local started=$SECONDS
    OUTPUT=$("$@" 2>&1 </dev/null) && STATUS=0 || STATUS=$?
    ((SECONDS - started < 15)) || printf '      (%s s: %.70s)\n' $((SECONDS - started)) "$*"
}

# judge PROMISE TEST...: judges what was last captured.
judge() {
    if "${@:2}"; then
        printf 'ok    %s\n' "$1"
        PASSED=$((PASSED + 1))
    else
        printf 'FAIL  %s (exit status %s)\n' "$1" "$STATUS"
        tail -n 40 <<<"$OUTPUT" | sed 's/^/      | /'
        FAILED=$((FAILED + 1))
    fi
}

ended_with() { ((STATUS == $1)) && [[ $OUTPUT =~ $2 ]]; }
# lacks TEXT [STATUS]: a command that did not run as meant says nothing at all, so its status counts.
lacks() { ((STATUS == ${2:-0})) && [[ $OUTPUT != *"$1"* ]]; }

# works PROMISE REGEX COMMAND...: it exits with 0, and its output matches.
works() {
    capture "${@:3}"
    judge "$1" ended_with 0 "$2"
}

# fails PROMISE STATUS REGEX COMMAND...
fails() {
    capture "${@:4}"
    judge "$1" ended_with "$2" "$3"
}

# soon PROMISE REGEX COMMAND...: it works within PATIENCE_SECONDS.
soon() {
    local deadline=$((SECONDS + PATIENCE_SECONDS))
    until capture "${@:3}" && ended_with 0 "$2" || ((SECONDS > deadline)); do sleep 0.5; done
    judge "$1" ended_with 0 "$2"
}

skip() {
    printf 'skip  %s: %s\n' "$1" "$2"
    SKIPPED=$((SKIPPED + 1))
}

# must COMMAND...: a step that the rest of the suite stands on.
must() {
    capture "$@"
    ((STATUS == 0)) || die "'$*' failed:"$'\n'"$OUTPUT"
}

# run_parts FOLDER PART...: LAB_PARTS names fewer. A suite with several calls lists all in ALL_PARTS.
run_parts() {
    local part known=${ALL_PARTS:-${*:2}}
    for part in ${LAB_PARTS:-}; do
        [[ " $known " == *" $part "* ]] || die "this suite has no part '$part'" "set LAB_PARTS to some of: $known"
    done
    for part in "${@:2}"; do
        [[ " ${LAB_PARTS:-$part} " == *" $part "* ]] || continue
        echo "# $part ($SECONDS s)"
        FAILED_BEFORE_PART=$FAILED
        # shellcheck source=/dev/null
        . "$1/$part.sh"
    done
}

# For a suite whose parts stand alone. With LAB_KEEP=1, the lab stays up, and the next run uses it.
keep_or_remove_lab() {
    [[ -z ${LAB_KEEP:-} ]] || return 0
    remove_lab_on_exit
    lab_down
}

# A lab that another build has set up is in no state that a part knows.
mark_of_state() { echo "$1 ${STATE_DETAIL:-} $(cat "$BUILD_DIR"/bin/sky-airgap{,-agent} | sha256sum)"; }

# needs STATE: a part's first line. Unless the lab was left in that state, reach_STATE brings it there.
needs() {
    if ! lab_is_up || [[ $(cat "$LAB_DIR/state" 2>/dev/null) != "$(mark_of_state "$1")" ]]; then "reach_$1"; fi
    rm -f "$LAB_DIR/state"
}

# leaves STATE: its last line. After a failed check, nobody knows that.
leaves() { ((FAILED > FAILED_BEFORE_PART)) || mark_of_state "$1" >"$LAB_DIR/state"; }

conclude() {
    echo "$1: $PASSED passed, $FAILED failed, $SKIPPED skipped"
    ((PASSED + FAILED > 0)) || die "the suite '$1' checked nothing" "see what it skipped, above"
    ((FAILED == 0))
}

# serve_as_upstream NAMESPACE ADDRESS <CONFIG: bundles that from the real upstreams, and serves it there.
serve_as_upstream() {
    local work=$LAB_DIR/upstream
    mkdir "$work"
    { cat && echo "cache_dir: $DEV_CACHE/bundler"; } >"$work/airgap.yaml"
    must "$BUILD_DIR/bin/sky-airgap" bundle -f "$work/airgap.yaml"
    (
        enter_cgroup upstream
        in_namespace "$1" setsid --fork "$BUILD_DIR/bin/sky-airgap" serve "$work/airgap.bundle" \
            --listen "$2:80" </dev/null >"$work/serve.log" 2>&1
    )
    wait_until 20 grep -q "http://$2" "$work/serve.log" || die "the lab's upstream did not start: $(<"$work/serve.log")"
}

# on INDEX COMMAND: a fresh SSH login as the ordinary user.
on() { ssh_as "$LAB_USER" "$1" "$2"; }
root_on() { ssh_as root "$1" "$2"; }
sky() { on 0 "sky-airgap $* 2>&1"; }
# in_service INDEX COMMAND: as a new systemd service.
in_service() { root_on "$1" "systemd-run --quiet --wait --pipe --collect $2"; }
