# shellcheck shell=bash disable=SC2016
# Real containerd, with the site's own registry, authority and drop-ins.

OWN_REGISTRY=10.77.0.1:5000
CONFIG=/etc/containerd/config.toml

make_image() {
    tar -C "$SITE" -cf "$LAB_DIR/layer.tar" --transform "s/.*/$1/" airgap.yaml
    umoci init --layout "$SITE/$1"
    umoci new --image "$SITE/$1:1"
    umoci raw add-layer --image "$SITE/$1:1" "$LAB_DIR/layer.tar"
}

# It has one image that the bundle lacks. Port 5000 has TLS from the site's authority; 5001 has none.
serve_own_registry() {
    local port tls
    provide_registry
    openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=site -addext subjectAltName=IP:10.77.0.1 \
        -keyout "$LAB_DIR/site.key" -out "$SITE/ca.crt" 2>/dev/null
    for port in 5000 5001; do
        tls=", tls: {certificate: $SITE/ca.crt, key: $LAB_DIR/site.key}"
        ((port == 5000)) || tls=''
        echo "{version: 0.1, storage: {filesystem: {rootdirectory: $LAB_DIR/registry}}, http: {addr: '10.77.0.1:$port'$tls}}" \
            >"$LAB_DIR/registry-$port.yml"
        (
            enter_cgroup registry
            in_namespace "$LAB_SWITCH" setsid --fork docker-registry serve "$LAB_DIR/registry-$port.yml" </dev/null &>/dev/null
        )
    done
    wait_until 20 in_namespace "$LAB_SWITCH" env no_proxy='*' skopeo copy --dest-tls-verify=false "oci:$SITE/own:1" \
        "docker://$OWN_REGISTRY/own:1" || die "the site's registry did not start"
}

# pull IMAGE: through the CRI, as the kubelet does, and with none of our own code.
pull() {
    printf "\\0\\0\\0\\0$(printf '\\%o\\n\\%o\\n\\%o' $((${#1} + 4)) $((${#1} + 2)) ${#1})%s" "$1" |
        root_on 1 'curl -sS -m 30 -D - --http2-prior-knowledge --unix-socket /run/containerd/containerd.sock --data-binary @- \
            -H "Content-Type: application/grpc" -H "TE: trailers" http://cri/runtime.v1.ImageService/PullImage' | tr -cd '[:print:]\n'
}
pulls() { soon "containerd $release: $1" 'sha256:[0-9a-f]{64}' pull "$2"; }
sets_up() { works "containerd $release: $1" 'Set up 1 node' at_site node setup; }

# start_over CONFIG_LINE...
start_over() {
    must at_site node remove --yes
    must root_on 1 'systemctl stop containerd; rm -rf /etc/containerd /etc/docker /var/lib/containerd/*'
    put 1 "$CONFIG" "version = $version" "$@"
}
start_containerd() { must root_on 1 'systemctl reset-failed; systemctl restart containerd'; }

configure "bundle: {images: ['oci:app:$OWN_REGISTRY/app:1', 'oci:app:far.example/app:1']}" 'settings: {nofile: 16384}'
make_image app
make_image own
must bundle
serve_own_registry
new_blade
put 1 /etc/systemd/system/containerd.service '[Service]' Type=notify KillMode=process ExecStart=/usr/local/bin/containerd

for suite in bookworm trixie sid; do
    provide_containerd "$suite"
    must root_on 1 "ln -sf /mnt/share/containerd-$suite/* /usr/local/bin/"
    capture root_on 1 'containerd --version'
    if [[ $suite != "$LAB_SUITE" && $OUTPUT == *GLIBC* ]]; then
        skip "the containerd of $suite" "it needs a newer glibc than the lab's"
        continue
    fi
    release=$(root_on 1 'containerd --version' | grep -oE '[0-9]+\.[0-9]+\.[0-9]+' | head -n 1)
    version=2 images=io.containerd.grpc.v1.cri runtime=io.containerd.grpc.v1.cri
    [[ $release == 1.* ]] || version=3 images=io.containerd.cri.v1.images runtime=io.containerd.cri.v1.runtime

    start_over 'imports = ["/etc/containerd/conf.d/*.toml"]'
    put 1 /etc/containerd/conf.d/99-nvidia.toml "version = $version" "[plugins.'$images'.registry]" "config_path = ''" \
        "[plugins.'$runtime'.containerd.runtimes.runc]" "runtime_type = 'io.containerd.runc.v2'"
    start_containerd
    sets_up 'setup succeeds beside an import such as NVIDIA writes'
    pulls 'a bundled image pulls' far.example/app:1
    works 'the proof leaves no image behind' '^$' root_on 1 '! ctr -n k8s.io images ls -q | grep proof'
    # The files are right, and the program that runs has read others.
    must root_on 1 "mv /etc/containerd/conf.d{,.away} && systemctl restart containerd && mv /etc/containerd/conf.d{.away,}"
    for command in 'node setup' 'node status' doctor; do
        fails "$command sees that pulls do not arrive" 1 'does not arrive.*99-nvidia.toml' at_site "$command"
    done

    for version in $(seq 2 "$version"); do
        table=$images
        ((version > 2)) || table=io.containerd.grpc.v1.cri
        start_over "[plugins.'$table'.registry]" "config_path = '/etc/containerd/certs.d:/etc/docker/certs.d'"
        must root_on 1 "install -D /mnt/share/site/ca.crt /etc/docker/certs.d/$OWN_REGISTRY/ca.crt"
        start_containerd
        sets_up "setup succeeds with a list of folders, in version $version"
        pulls 'a bundled image pulls' "$OWN_REGISTRY/app:1"
        pulls "so does the site's own, under its authority" "$OWN_REGISTRY/own:1"
    done

    start_over "[plugins.'$images'.registry]" "config_path = '/etc/containerd/certs.d'"
    put 1 /etc/containerd/certs.d/_default/hosts.toml "[host.'https://$OWN_REGISTRY']" "ca = 'ca.crt'"
    must root_on 1 'cp /mnt/share/site/ca.crt /etc/containerd/certs.d/_default/'
    start_containerd
    sets_up 'setup succeeds beside _default'
    pulls "the site's default mirror still serves a bundled registry" far.example/own:1

    start_over "[plugins.'$images'.registry.mirrors.'*']" "endpoint = ['http://10.77.0.1:5001']"
    start_containerd
    sets_up 'setup succeeds beside an inline "*"'
    pulls 'a bundled image pulls' far.example/app:1
    pulls "so does one from the site's mirror" far.example/own:1
done

must root_on 1 "ln -sf /mnt/share/containerd-$LAB_SUITE/* /usr/local/bin/"
version=2
start_over
must root_on 1 'cp /mnt/share/site/ca.crt /usr/local/share/ca-certificates/ && update-ca-certificates'
start_containerd
sets_up 'setup succeeds with a registry that the blade reaches by itself'
pulls 'what pulled before still pulls' "$OWN_REGISTRY/own:1"
