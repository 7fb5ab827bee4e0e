# shellcheck shell=bash

misses() { on 0 'sky-airgap node status --json -f /mnt/share/site/airgap.yaml 2>/dev/null || true' | jq -c '[.nodes[] | [.misses[].path]]'; }
works 'the mirrors logged no miss' '^\[\[\],\[\],\[\]\]$' misses
