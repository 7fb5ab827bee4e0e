# shellcheck shell=bash disable=SC2034
# The site that the suite works on. This machine bundles; the lab's head does all the rest.

HEAD=$(address_of 0)
SITE=$LAB_SHARE/site
BUNDLE_WRAPPER=() # A command through which the bundler runs.
TOOLS=$REGISTRY/lab/tools:1
LIMITS="echo \$(ulimit -Sn):\$(ulimit -Hn)"
PIP_INSTALL='pip install --retries 0 --timeout 3 --no-cache-dir --upgrade --target /tmp/wheels six'
APT_INSTALL='sudo apt-get update -qq --error-on=any -o Acquire::Retries=0 && sudo apt-get install -qy hello && hello'
# What a pod says to get its node's mirror.
MIRROR_MOUNTS='volumeMounts: [{name: pip, mountPath: /etc/pip.conf}, {name: apt, mountPath: /etc/apt/apt.conf.d/99mirror}],'
MIRROR_VOLUMES='volumes: [{name: pip, hostPath: {path: /etc/sky-airgap/pod/pip.conf}}, {name: apt, hostPath: {path: /etc/sky-airgap/pod/apt.conf}}],'

at_site() { sky "$@" -f /mnt/share/site/airgap.yaml; }
# Debian 12's skopeo takes another registries.conf only as a flag.
bundle() {
    mkdir -p "$LAB_DIR/bin"
    printf '#!/bin/sh\nexec %s --registries-conf %s "$@"\n' "$(type -P skopeo)" "$LAB_DIR/registries.conf" >"$LAB_DIR/bin/skopeo"
    chmod +x "$LAB_DIR/bin/skopeo"
    PATH=$LAB_DIR/bin:$PATH "${BUNDLE_WRAPPER[@]}" "$BUILD_DIR/bin/sky-airgap" bundle -f "$SITE/airgap.yaml" "$@"
}

kubectl() { on 0 "kubectl ${*@Q}"; }
in_pod() { kubectl exec "$1" -- bash -c "$2"; }

# create_pod NAME NODE [CONTAINER_FIELDS [POD_FIELDS]]: unprivileged, as the image's ordinary user.
create_pod() {
    ssh_as "$LAB_USER" 0 'kubectl create -f - >/dev/null' <<EOF
{apiVersion: v1, kind: Pod, metadata: {name: $1}, spec: {${4:-} nodeName: $2, terminationGracePeriodSeconds: 0,
  containers: [{${3:-} name: main, image: "$TOOLS", securityContext: {runAsUser: 1000}, command: [sleep, infinity]}]}}
EOF
}

start_pod() {
    create_pod "$@"
    must kubectl wait --for=condition=Ready "--timeout=$((PATIENCE_SECONDS + 30))s" "pod/$1"
}

# "NODE:LAYER:FAULT ..." of all that doctor finds.
faults() {
    on 0 'sky-airgap doctor --json -f /mnt/share/site/airgap.yaml 2>doctor.log' >"$LAB_DIR/doctor.json" || true
    jq -r '[.nodes[] | .hostname as $node | (.faults[] | "\($node):\(.layer):\(.fault)"), (.error.cause // empty)] | unique | join(" ")' \
        "$LAB_DIR/doctor.json"
}

prepare_site() {
    local here index
    here=$(dirname "${BASH_SOURCE[0]}")
    mkdir "$SITE"
    cp "$here"/{airgap.yaml,with-sidecar.yaml,container-host.sh,plain-kubeadm.sh} "$SITE/"
    sed -i "1i cache_dir: $DEV_CACHE/bundler" "$SITE/airgap.yaml"
    for index in 0 1 2; do must root_on "$index" /mnt/share/site/container-host.sh; done
}
