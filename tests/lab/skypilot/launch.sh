# shellcheck shell=bash
# A two-node task that installs with conda, pip and apt, and the time to a task's first line.

needs skypilot
works 'a two-node task runs with what its setup installed' 'Job finished \(status: SUCCEEDED\)' \
    skypilot launch --yes --cluster pair "$TASKS/pair.yaml"
for rank in 0 1; do
    judge "rank $rank has Python 3.9, its wheel and its deb" ended_with 0 "rank $rank: python 3\.9, msgpack [0-9.]+, Hello, world!"
    judge "rank $rank's Ray has the configured open-file limit" ended_with 0 "rank $rank: raylet 16384 16384"
done
works 'it ran on both blades' '^blade1 blade2$' nodes_of pair-
must skypilot down --yes pair

# Both blades have the image by now, and the API server runs.
works 'a task starts in the baked image' 'took [0-9]+ s' seconds_to_first_line quick quick.yaml
echo "      SkyPilot $RELEASE, baked image: ${BASH_REMATCH[0]:-} to the first line"
must skypilot down --yes quick
leaves skypilot
