# shellcheck shell=bash disable=SC2034
# tests/faults, which needs no blade.

count_tried() { awk -v what="$1" '$1 == "tried" && $3 == what { sum += $2 } END { print sum + 0 }' <<<"$OUTPUT"; }

# Each case has a tree of its own, and mostly waits for one program at a time.
crash_side_by_side() { seq 0 2 | xargs -P 0 -n 1 "$BUILD_DIR/bin/test-faults" 'crashes:*' --shard-count 3 --shard-index; }

must "$REPO/scripts/build" test-faults
works 'a crash or a full disk at any step loses nothing' 'All tests passed' crash_side_by_side
CRASH_POINTS=$((CRASH_POINTS + $(count_tried crash)))
works "each input gives the clean file's result, or its cause" 'All tests passed' "$BUILD_DIR/bin/test-faults" 'input:*'
BAD_INPUTS=$(count_tried bad)
