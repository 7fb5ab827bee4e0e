# shellcheck shell=bash disable=SC2034
# The site for SkyPilot. This machine bundles; the lab's head does all the rest.

TASKS=/mnt/share/site/tasks

# As its user runs it, from a login shell. An API server that it starts would keep a pipe open.
skypilot() {
    local script="out=\$(mktemp); sky ${*@Q} >\$out 2>&1 & tail -f -n +1 -s 0.1 --pid \$! \$out; wait \$!"
    on 0 "bash -lc ${script@Q}" | sed -u 's/\x1b\[[0-9;?]*[a-zA-Z]//g'
}
as_user() { on 0 "bash -lc $(printf %q "sky-airgap $* -f /mnt/share/site/airgap.yaml 2>&1")"; }

# write_config VERSION [SETTING]
write_config() {
    cat >"$SITE/airgap.yaml" <<EOF
cache_dir: $DEV_CACHE/bundler
mirror_https: ${MIRROR_HTTPS:-false}
bundle:
  files: [${BUNDLE_FILES:-}]
  skypilot: {version: $1, config: sky-config.yaml}
  tasks: [$(cd "$SITE" && printf '%s, ' tasks/*.yaml)]
head: $HEAD
nodes: ["10.77.0.[11-12]"]
keep_free: 1GiB
settings:
  nofile: 16384
  dns: [$HEAD]
  ${2:-}
EOF
    sed -n '/^kubernetes:/,/^$/{/manifests:/!p}' "$REPO/tests/lab/kubernetes/airgap.yaml" >>"$SITE/airgap.yaml"
}

prepare_sky_site() {
    prepare_site
    echo "kubernetes: {pod_config: {spec: {initContainers: [{name: first, image: '$REGISTRY/lab/helper:1'}]}}}" >"$SITE/sky-config.yaml"
    cp -r "$REPO/tests/lab/skypilot/tasks" "$SITE/"
}

# The nodes of the SkyPilot pods whose names start so.
nodes_of() {
    kubectl get pods -l skypilot-cluster -o json |
        jq -r --arg name "$1" '[.items[] | select(.metadata.name | startswith($name)) | .spec.nodeName] | sort | join(" ")'
}

pods_of() { kubectl get pods -l skypilot-cluster -o name | sed -n "s|^pod/\($1.*\)|\1|p"; }

# await SECONDS COMMAND...: each question to SkyPilot takes the pods' processors for many seconds, so
# cheaper signs are awaited first. They judge nothing.
await() {
    local deadline=$((SECONDS + $1))
    until "${@:2}" >/dev/null 2>&1 || ((SECONDS > deadline)); do sleep 8; done
}

has_pods() { [[ -n $(pods_of "$1") ]]; }
has_no_pods() { ! has_pods "$1"; }

# replicas_listen SERVICE PORT
replicas_listen() {
    local pod count=0
    for pod in $(pods_of "$1-"); do
        in_pod "$pod" ": </dev/tcp/127.0.0.1/$2" || return
        count=$((count + 1))
    done
    ((count == 2))
}

# within SECONDS PROMISE REGEX COMMAND...
within() {
    local deadline=$((SECONDS + $1))
    until capture "${@:4}" && ended_with 0 "$3" || [[ $OUTPUT == *FAILED* ]] || ((SECONDS > deadline)); do sleep 5; done
    judge "$2" ended_with 0 "$3"
}

# seconds_to_first_line CLUSTER TASK
seconds_to_first_line() {
    local started=$EPOCHREALTIME line
    skypilot launch --yes --cluster "$1" "$TASKS/$2" | while read -r line; do
        echo "$line"
        [[ $line != *') first line'* ]] || printf 'took %.0f s\n' "$(jq -n "$EPOCHREALTIME - $started")"
    done
}

endpoint_of() { skypilot serve status --endpoint "$1" | grep -oE '[0-9.]+:[0-9]+' | tail -n 1; }

# SkyPilot itself makes a controller's owner type a word first.
remove_controllers() {
    local name
    for name in $(skypilot status --no-show-managed-jobs --no-show-services | grep -oE 'sky-(serve|jobs)-controller-\w+' | sort -u); do
        must on 0 "echo delete | bash -lc 'sky down --yes --purge $name'"
    done
}

remove_service() {
    must skypilot serve down --yes "$1"
    within 240 "the service $1 is taken down" '^$' pods_of "$1-"
}

sky_faults() { as_user doctor --json | sed -n '/^{/,$p' | jq -r '[.skypilot.faults[].fault] | unique | join(" ")' || true; }
misses() { on 0 'sky-airgap node status --json -f /mnt/share/site/airgap.yaml 2>/dev/null || true' | jq -c '[.nodes[] | [.misses[].path]]'; }
