# shellcheck shell=bash
# Runs once in a pod, before its own command: see start.sh.
state=/tmp/.sky-airgap
shared=/mnt/sky-airgap

if ! mkdir "$state" 2>/dev/null; then
    while [[ -d $state && ! -e $state/ready ]] && ((SECONDS < 900)); do sleep 0.2; done
    exit
fi
trap ': >"$state/ready"' EXIT

# link_store FROM TO: clients write to their caches, so these are the pod's own. Only the large
# files lead to the blade's copy.
link_store() {
    [[ -d $1 ]] || return 0
    mkdir -p "$2" && cp -rsn --no-preserve=mode "$1/." "$2/" || return
    find "$2" -type l -lname "$1/*" \( -path '*/refs/*' -o -path '*/manifests/*' \) |
        while read -r link; do cp --remove-destination --no-preserve=mode "$(readlink "$link")" "$link"; done
}

{
    link_store "$shared/huggingface/hub" "${HF_HUB_CACHE:-${HF_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/huggingface}/hub}"
    link_store "$shared/ollama/models" "${OLLAMA_MODELS:-$HOME/.ollama/models}"
    [[ ! -r $shared/skypilot/equip-home.sh ]] || "$BASH" "$shared/skypilot/equip-home.sh" "$state/environment"
} >"$state/log" 2>&1 || {
    echo 'sky-airgap could not prepare this pod:'
    tail -n 20 "$state/log"
} >&2
