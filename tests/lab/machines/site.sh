# shellcheck shell=bash disable=SC2034
# The site on machines with their own kernels. This machine bundles; the lab's head does all the rest.

BLADE=$(address_of 1)
PATIENCE_SECONDS=300
POD_NUMBER=$((EPOCHSECONDS % 100000)) # A lab that was kept may still have pods of the last run.

as_user() { on 0 "bash -lc $(printf %q "sky-airgap $* -f /mnt/share/site/airgap.yaml 2>&1")"; }

# What a machine's own boots write anew is left out.
tree_of() {
    root_on "$1" "cd / && find etc opt usr/local \( -name 'ld.so.cache' -o -name '*-' -o -name .updated \) -prune -o \
        -printf '%p %y %m %U:%G %l\n' -type f -exec sha256sum {} + | sort"
}

boot_id_of() { root_on "$1" 'cat /proc/sys/kernel/random/boot_id'; }
has_rebooted() {
    local now
    now=$(boot_id_of "$1") && [[ $now != "$2" ]]
}

reboot_machine() {
    local before
    before=$(boot_id_of "$1")
    capture root_on "$1" 'systemctl reboot'
    wait_until 400 has_rebooted "$1" "$before" || die "$(name_of "$1") did not come back from its reboot"
    await_boot "$1"
}

target_section() {
    local key='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'
    printf '%s\n' "cache_dir: $DEV_CACHE/bundler" \
        "target: {os: debian-13, apt_sources: ['deb $key $(debian_mirror) $GUEST_SUITE main']}"
}

write_machines_config() {
    mkdir -p "$SITE"
    { target_section && cat "$REPO/tests/lab/machines/airgap.yaml"; } >"$SITE/airgap.yaml"
    cp "$REPO/tests/lab/skypilot/tasks/web.yaml" "$SITE/serve.yaml"
    echo '{}' >"$SITE/sky-config.yaml"
}

prepare_machines() {
    local index
    write_machines_config
    must root_on 0 'sed -i /upstream.example/d /etc/hosts' # The next boot would drop it.
    for index in 0 1; do
        # The kubelet insists on a clock speed, which User-Mode Linux does not tell.
        root_on "$index" 'install -D -m 644 /dev/stdin /etc/systemd/system/kubelet.service.d/lab.conf' <<'TEXT'
[Service]
ExecStartPre=sh -c 'grep -q MHz /proc/cpuinfo || { sed "2i cpu MHz : 2000.0" /proc/cpuinfo >/run/cpuinfo; mount --bind /run/cpuinfo /proc/cpuinfo; }'
TEXT
        tree_of "$index" >"$LAB_DIR/original-tree-$index"
        on "$index" "$LIMITS" >"$LAB_DIR/original-limits-$index"
    done
}

# A new pod on each machine gets all that the config asks for.
check_pods() {
    local node pod
    soon "$1: both nodes are Ready" "blade1 +$BLADE +Ready.*head +$HEAD +Ready" at_site cluster status
    for node in blade1 head; do
        pod=on-$node-$((++POD_NUMBER))
        wait_until "$PATIENCE_SECONDS" create_pod "$pod" "$node" "imagePullPolicy: Always, $MIRROR_MOUNTS" "$MIRROR_VOLUMES"
        soon "$1: a pod on $node has the limit" '^1048576:1048576$' in_pod "$pod" "$LIMITS"
        works "$1: it was pulled with Always" 'Successfully pulled' kubectl get events --field-selector "involvedObject.name=$pod"
        soon "$1: it resolves the cluster's names and the site's" "10.96.0.1 .*$LAB_DNS_ADDRESS" \
            in_pod "$pod" "getent hosts kubernetes.default $LAB_DNS_NAME"
        works "$1: it installs a wheel" 'Successfully installed six' in_pod "$pod" "$PIP_INSTALL"
    done
    works "$1: a pod on the head reaches one on the blade" 'Connection refused' in_pod "$pod" \
        "! timeout 10 bash -c ': </dev/tcp/$(kubectl get pod "on-blade1-$((POD_NUMBER - 1))" -o 'jsonpath={.status.podIP}')/9'"
    must kubectl delete pods --all --wait=false
    works "$1: swap is off, and the modules are loaded" '^br_netfilter overlay$' root_on 1 \
        'swapon --noheadings; lsmod | grep -oE "^(br_netfilter|overlay)" | sort | xargs'
    works "$1: node status shows no drift" 'No drift' at_site node status
}

# small_config LINE...: for the parts that need no cluster. The head keeps it in its home.
small_config() { printf '%s\n' "head: $HEAD" "nodes: [$BLADE]" "$@" | on 0 'cat >airgap.yaml'; }

# add_named_rules INDEX OUTPUT: runs on that machine each rule that the output names for it.
add_named_rules() {
    must on "$1" "$(tr -s ' \n' ' ' <<<"$2" | grep -oE "sudo ufw allow to $(address_of "$1") port [0-9]+ proto (tcp|udp)" | sort -u)"
}
