#!/bin/bash
# Holds what `sky config` writes to SkyPilot's own schema, pod template, merge and HTTP clients.
# shellcheck source-path=SCRIPTDIR
set -euo pipefail
HERE=$(cd "$(dirname "$0")" && pwd)
. "$HERE/../../scripts/lib/common.sh"
. "$HERE/../lab/checks.sh"

UV=$BUILD_DIR/libexec/sky-airgap/uv
WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT

# install_skypilot NAME UV_ARGUMENT...: uv does not read pip's configuration, so it is passed on.
install_skypilot() {
    local venv=$DEV_CACHE/skypilot-$1 index
    index=${PIP_INDEX_URL:-$(python3 -m pip config get global.index-url 2>/dev/null || true)}
    [[ -x $venv/bin/python ]] || must "$UV" venv --quiet --python python3 "$venv"
    must "$UV" pip install --quiet --python "$venv/bin/python" \
        ${index:+--default-index "$index"} "${@:2}"
}

# With no network, and none of this user's files or variables.
isolated() { env -i HOME="$WORK" PATH=/usr/bin:/bin unshare --map-root-user --net "$@"; }
merged() { isolated "$BUILD_DIR/bin/sky-airgap" sky config -f "$WORK/$1" --config "$WORK/$2" "${@:3}"; }
judged() { isolated "$DEV_CACHE/skypilot-$1/bin/python" "$HERE/obeyed.py" "${@:2}"; }

install_skypilot 0.9.3 --exclude-newer 2025-05-22 'skypilot[kubernetes]==0.9.3'
install_skypilot latest --upgrade-package skypilot 'skypilot[kubernetes]'

cp "$HERE"/configs/*.yaml "$WORK"
printf 'head: 10.0.0.1\nnodes: [10.0.0.11]\nbundle: {pip: [six]}\n' >"$WORK/mirror.site"
cat "$WORK/mirror.site" - >"$WORK/proxy.site" <<<'settings: {proxy: "http://me:secret@proxy.example:3128"}'

works "a new file is written" 'changes' merged mirror.site new.yaml
works "brackets are edited" 'changes' merged proxy.site flow.yaml
works "JSON is edited" 'changes' merged proxy.site json.yaml
works "JSON stays JSON" '' python3 -m json.tool "$WORK/json.yaml"
fails "pasted proxy variables are a fatal conflict" 1 'drop lines' merged proxy.site operator.yaml
mapfile -t spans < <(grep -oP 'drop lines \K\d+-\d+' <<<"$OUTPUT" | sed 's/-/,/; s/.*/-e&d/')
sed "${spans[@]}" "$WORK/operator.yaml" >"$WORK/mended.yaml"
works "dropping the named lines ends it" 'nothing to change$' merged proxy.site mended.yaml

for release in 0.9.3 latest; do
    capture judged "$release" "$WORK"/{new,flow,json,mended,operator}.yaml
    for name in new flow json mended; do
        judge "$release accepts and obeys $name.yaml" ended_with 0 "$name.yaml: obeyed"
    done
    judge "$release does lose its replicas to the pasted proxy" \
        ended_with 0 'operator.yaml: the load balancer uses the proxy'
done

conclude "SkyPilot's config"
