# shellcheck shell=bash disable=SC2016
# A cluster made by plain kubeadm, which runs work: each fault before `node setup`, and its absence after.

needs rolled_back
cp -r "$REGISTRY_DIR/bin" "$LAB_SHARE/"
must skopeo copy --src-tls-verify=false "docker://$REGISTRY_ADDRESS/k8s/coredns:v1.8.4" \
    "docker-archive:$LAB_SHARE/coredns.tar:$REGISTRY/k8s/coredns:v1.8.4"
must root_on 0 '/mnt/share/site/plain-kubeadm.sh 0'
must root_on 1 "/mnt/share/site/plain-kubeadm.sh 1 $(root_on 0 'kubeadm token create --print-join-command')"
start_pod old blade1
pod_identity() { kubectl get pod old -o 'jsonpath={.status.containerStatuses[0].containerID} {.status.containerStatuses[0].ready}'; }
identity=$(pod_identity)
create_pod always blade1 'imagePullPolicy: Always,'
look_up="timeout 5 getent hosts $LAB_DNS_NAME || { echo unresolved; false; }"

works 'before: a pod has the low limit' '^4096:4096$' in_pod old "$LIMITS"
soon 'before: CoreDNS asks itself' 'Loop .* detected' kubectl -n kube-system logs -l k8s-app=kube-dns
fails 'before: its name lookup fails' 1 unresolved in_pod old "$look_up"
fails 'before: pip fails' 1 'No matching distribution' in_pod old "RES_OPTIONS='timeout:1 attempts:1 ndots:1' $PIP_INSTALL"
fails 'before: sudo apt-get fails' 100 'resolv' in_pod old "$APT_INSTALL"
soon 'before: a pull with Always fails' 'ErrImagePull|ImagePullBackOff' kubectl get pod always

fails 'cluster up refuses this cluster' 1 foreign-cluster at_site cluster up
fails 'so does cluster reset' 1 foreign-cluster at_site cluster reset --yes

sed -i '/^kubernetes:/,$d; /^  proxy:/d' "$SITE/airgap.yaml"
echo 'nodes: ["10.77.0.[10-11]"]' >>"$SITE/airgap.yaml"
must bundle
works 'doctor works on it, and names the causes' 'blade1:runtime:loopback-resolver blade1:runtime:low-limit' faults
must kubectl create namespace kube-flannel
wait_until 60 kubectl -n kube-flannel run flannel "--image=$REGISTRY/cni/flannel:1"
works 'node setup names the pods that keep their limits, and offers the system images' \
    'keep their old limits.*default/old.*System images to add.*cni/flannel:1.*k8s/kube-proxy:v' at_site node setup
must kubectl delete namespace kube-flannel --wait=false
# A restarted kubelet listens before it knows its pods, and until then their status is the old one.
soon 'the running pod keeps its old limit' '^4096:4096$' in_pod old "$LIMITS"
soon 'it is still the same container' "^$identity\$" pod_identity

must kubectl -n kube-system rollout restart deployment/coredns
must kubectl delete pod always
start_pod new blade1 "imagePullPolicy: Always, $MIRROR_MOUNTS" "$MIRROR_VOLUMES"
works 'after: a pull with Always works' 'Successfully pulled' kubectl get events --field-selector involvedObject.name=new
works 'after: a new pod has the limit' '^16384:16384$' in_pod new "$LIMITS"
soon 'after: its name lookup works' "$LAB_DNS_ADDRESS" in_pod new "$look_up"
works 'after: pip installs' 'Successfully installed six' in_pod new "$PIP_INSTALL"
works 'after: sudo apt-get installs' 'Hello, world' in_pod new "$APT_INSTALL"
soon "after: doctor finds nothing, so the head's pods reach their mirror at its production address" '^$' faults
fails 'the production network does not' 1 '^$' in_namespace "$LAB_OUTSIDE" sh -c \
    "curl -s -m 5 --noproxy '*' $HEAD_PRODUCTION_ADDRESS:7480/healthz || exit 1"

TOOLS=$REGISTRY/lab/absent:1 create_pod absent blade1
soon 'an image that the bundle lacks fails at once, and is listed' "images $REGISTRY/lab/absent:1" at_site node status
sed -i "s|^settings:|&\n  proxy: $LAB_PROXY|" "$SITE/airgap.yaml"
works "its ranges are read from it" 'NO_PROXY=[^ ]*10.200.0.0/16,10.201.0.0/16' at_site node setup --dry-run --limit 10.77.0.11
works 'rollback works on it too' 'Rolled back 2 nodes' at_site node rollback
soon 'the pod answers after that as well' '^4096:4096$' in_pod old "$LIMITS"
soon 'and is still the same container' "^$identity\$" pod_identity
