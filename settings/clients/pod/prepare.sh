# shellcheck shell=bash
# prepare.sh STATE_FOLDER: runs once in a pod, before its own command. See start.sh.
state=$1
shared=/mnt/sky-airgap

if ! mkdir "$state" 2>/dev/null; then
    while [[ -d $state && ! -e $state/ready ]] && ((SECONDS < 900)); do sleep 0.2; done
    exit
fi
trap ': >"$state/ready"' EXIT

# link_store FROM TO: clients write to their caches, so these are the pod's own. Only the large
# files lead to the blade's copy. The small ones say which model is current, and replace older ones.
link_store() (
    [[ -d $1 ]] || exit 0
    cd "$1" && mkdir -p "$2" && cp -rsn --no-preserve=mode "$1/." "$2/" || exit
    find . -type f \( -path '*/refs/*' -o -path './manifests/*' \) -print0 |
        xargs -0 -r cp --parents --remove-destination --no-preserve=mode --target-directory "$2"
)

step() {
    "$@" >>"$state/log" 2>&1 && return
    echo 'sky-airgap could not prepare this pod:' >&2
    tail -n 20 "$state/log" >&2
}

step link_store "$shared/huggingface/hub" "${HF_HUB_CACHE:-${HF_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/huggingface}/hub}"
step link_store "$shared/ollama/models" "${OLLAMA_MODELS:-$HOME/.ollama/models}"
[[ ! -r $shared/skypilot/equip-home.sh ]] || step "$BASH" "$shared/skypilot/equip-home.sh" "$state/environment"
