# shellcheck shell=bash
# The upstream registry: a real docker-registry on loopback, which the bundler knows as
# registry.example. Its images are assembled from the real programs, once.

KUBERNETES_VERSION=1.34.3
REGISTRY=registry.example
REGISTRY_ADDRESS=127.0.0.1:25000
REGISTRY_DIR=$DEV_CACHE/registry-$(sha256sum <"${BASH_SOURCE[0]}" | cut -c1-12)

# Debian 13: another release than a Debian 12 blade's, and its etcd has the /livez that kubeadm asks for.
make_base_layer() {
    local name
    unshare --mount mmdebstrap --quiet --mode=root --variant=apt --dpkgopt=force-unsafe-io \
        --dpkgopt='path-exclude=/usr/share/'{doc,locale,man}'/*' \
        --include=sudo,curl,iptables,nftables,python3-pip,etcd-server trixie base "deb $(debian_mirror) trixie main"
    mv base/usr/bin/etcd .
    chroot base useradd --create-home --uid 1000 sky
    echo 'sky ALL=(ALL) NOPASSWD: ALL' >base/etc/sudoers.d/sky
    # As in kube-proxy's real image, iptables follows what the node uses.
    # shellcheck disable=SC2016
    printf '%s\n' '#!/bin/sh' 'grep -qs mangle /proc/net/ip_tables_names && kind=legacy || kind=nft' \
        'exec "xtables-$kind-multi" "${0##*/}" "$@"' | install /dev/stdin base/usr/local/bin/iptables
    for name in ip6tables ip{,6}tables-{save,restore}; do ln -s iptables "base/usr/local/bin/$name"; done
    tar -C base -cf base.tar .
    umoci init --layout layout
    umoci new --image layout:empty
    umoci config --image layout:empty --config.env PATH=/usr/local/bin:/usr/sbin:/usr/bin
    umoci raw add-layer --image layout:empty --tag base base.tar
}

# publish NAME FROM [PROGRAM]
publish() {
    umoci tag --image "layout:$2" next
    if (($# > 2)); then
        tar -cf program.tar -C "$(dirname "$3")" --transform 's|^|usr/local/bin/|' "$(basename "$3")"
        umoci raw add-layer --image layout:next program.tar
        umoci config --image layout:next --config.entrypoint "/usr/local/bin/$(basename "$3")"
    fi
    skopeo copy --quiet --dest-tls-verify=false oci:layout:next "docker://$REGISTRY_ADDRESS/$1"
}

fill_registry() {
    local program
    say "assembling the lab's images (once)"
    MAMBA_ROOT_PREFIX=$PWD/mamba "$BUILD_DIR/libexec/sky-airgap/micromamba" create --quiet --yes --prefix "$PWD/conda" \
        --channel conda-forge kubernetes-{server,node,client}"=$KUBERNETES_VERSION" coredns=1.8.4
    install -D -t "$REGISTRY_DIR/bin" conda/bin/kube{adm,let,ctl}
    make_base_layer
    cc -Os -static -o pause -x c - <<<'
        #include <signal.h>
        int main(void) {
            sigset_t ending;
            int number;
            signal(SIGCHLD, SIG_IGN);
            sigemptyset(&ending), sigaddset(&ending, SIGTERM), sigprocmask(SIG_BLOCK, &ending, 0);
            return sigwait(&ending, &number);
        }'
    publish k8s/pause:3.10.1 empty ./pause
    publish k8s/coredns:v1.8.4 empty conda/bin/coredns
    publish k8s/etcd:3.5.16 base ./etcd
    for program in kube-{apiserver,controller-manager,scheduler,proxy}; do
        publish "k8s/$program:v$KUBERNETES_VERSION" base "conda/bin/$program"
    done
    publish lab/tools:1 base
    publish lab/helper:1 empty ./pause
    touch "$REGISTRY_DIR/filled"
}

serve_registry() {
    mkdir "$LAB_DIR/assembly"
    provide_registry
    printf 'version: 0.1\nstorage: {filesystem: {rootdirectory: "%s"}}\nhttp: {addr: "%s"}\n' \
        "$REGISTRY_DIR/content" "$REGISTRY_ADDRESS" >"$LAB_DIR/registry.yml"
    (
        enter_cgroup registry
        setsid --fork docker-registry serve "$LAB_DIR/registry.yml" </dev/null >"$LAB_DIR/registry.log" 2>&1
    )
    wait_until 20 curl -f --noproxy '*' "$REGISTRY_ADDRESS/v2/" || die "the registry did not start: $(<"$LAB_DIR/registry.log")"
    [[ -e $REGISTRY_DIR/filled ]] || (
        cd "$LAB_DIR/assembly" || exit
        fill_registry
    )
    printf '[[registry]]\nprefix = "%s"\nlocation = "%s"\ninsecure = true\n' "$REGISTRY" "$REGISTRY_ADDRESS" >"$LAB_DIR/registries.conf"
}
