# shellcheck shell=bash disable=SC2016
# A parent that stalls, crawls, sends wrong bytes or dies. blade3 has a child in each case.

new_content
begin_setup
await_a_third 3
signal_agent STOP 3
works 'the others finish while their parent stalls' '' wait_until 50 serves 1 2 4
signal_agent CONT 3
end_setup
judge 'it catches up when it wakes' reports 0 'all(.state == "changed")'
judge 'with the right bytes' serves 3

new_content
shape_link 3 1mbit
begin_setup
works 'the others finish while their parent crawls' '' wait_until 90 serves 1 2 4
fails 'which has not finished' 1 '' serves 3
shape_link 3 40mbit
end_setup
judge 'the report names the slow blade' reports 0 '.[2].notes | any(test("received at .* so it went last"))'
judge 'it finishes too' serves 3

# blade1 and blade4 lack the file. Of those that have it, blade3 stands last and so feeds them.
for index in 1 4; do must in_machine "$index" rm "$STATE/blobs/sha256/$HASH"; done
must in_machine 3 sh -c "printf 'bit rot' | dd of=$STATE/blobs/sha256/$HASH bs=1 seek=1000 conv=notrunc"
run_setup
judge 'a blade that sends wrong bytes is named, and no other' reports 1 \
    'map(.notes | any(test("wrong bytes"))) == [false, false, true, false]'
judge 'its children fetch the file again' serves 1 4
fails 'it no longer serves the damaged file' 22 '' in_machine 3 curl -fsS -o /dev/null 127.0.0.1:7480/files/data/weights
run_setup
judge 'and the next setup mends it' serves 3

new_content
begin_setup
await_a_third 3
end_cgroup 3
end_setup
judge 'a blade that loses power fails alone' reports 1 'map(.state) == ["changed", "changed", "failed", "changed"]'
judge 'the others have the right bytes' serves 1 2 4
must "$REPO/scripts/lab" on blade3
run_setup
judge 'back on, it resumes from its peers' reports 0 '.[2].content | .bytes < $size and .from_peers > .from_head'
judge 'and has the right bytes' serves 3
