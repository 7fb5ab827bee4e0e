# shellcheck shell=bash
# An image with no conda, uv, Ray, sshd or Python 3.10, which gets them from the mirror.

needs skypilot
works 'a task starts in a minimal image' 'took [0-9]+ s' seconds_to_first_line minimal minimal.yaml
echo "      SkyPilot $RELEASE, minimal image: ${BASH_REMATCH[0]:-} to the first line"
judge "the task keeps the image's own Python" ended_with 0 'Python 3\.13.*SUCCEEDED'
must skypilot down --yes minimal
leaves skypilot
