# shellcheck shell=bash disable=SC2016
# One copy for all, a blade that comes later, and a copy that is interrupted.

new_content
# Which source is free first is a matter of chance, and a dry run leaves the blades bare.
works 'bare blades get the agent from each other too' '' wait_until 30 sends_fewer_agents_than_blades
before=$(sent_by_head)
begin_setup
await_a_third 3
fails "the relay gives a stranger nothing" 22 403 in_network_of 0 curl -fsS --noproxy '*' "$(address_of 3):7481/"
fails 'an ordinary user cannot read unchecked bytes' 1 'denied' on 3 "cat $STATE/blobs/incoming/$HASH"
end_setup
judge 'setup fills four bare blades' reports 0 'all(.state == "changed" and .content.bytes == $size)'
judge 'each serves the right bytes' serves 1 2 3 4
judge "the head's link carried less than two copies, agents included" test $(($(sent_by_head) - before)) -lt $((2 * SIZE))
works 'the relay ends with the setup' '' wait_until 20 in_machine 3 sh -c '! ss -Hltn sport = 7481 | grep .'

boot_bare 2
shape_link 2 40mbit
run_setup
judge 'a blade added later fills from its peers' reports 0 '.[1].content | .from_peers > $size / 2'
judge 'and serves the right bytes' serves 2

new_content
begin_setup
for index in "${BLADES[@]}"; do await_a_third "$index"; done
kill -TERM "$SETUP"
end_setup
judge 'an interrupted copy says how to resume' ended_with 1 'run the same command again to resume'
fails 'no mirror has its bytes yet' 1 '' serves 1
run_setup
judge 'the next run resumes inside the file' reports 0 'all(.content | .from_head + .from_peers | . > 0 and . < $size * 2 / 3)'
judge 'and the file is whole' serves 1 2 3 4
