# shellcheck shell=bash
# Judges all that has run on this lab.

lab_is_up || die "no part has run yet" "name one before 'misses' in LAB_PARTS"
misses() { on 0 'sky-airgap node status --json -f /mnt/share/site/airgap.yaml 2>/dev/null || true' | jq -c '[.nodes[] | [.misses[].path]]'; }
works 'the mirrors logged no miss' '^\[\[\],\[\],\[\]\]$' misses
