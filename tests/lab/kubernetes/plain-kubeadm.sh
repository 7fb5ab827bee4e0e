#!/bin/bash
# plain-kubeadm.sh INDEX [JOIN_COMMAND...]: runs on a lab machine, and sets it up as an operator would
# have, faults included. The other images are still there from the cluster before.
set -euo pipefail
index=$1
ln -sf /mnt/share/bin/* /usr/local/bin/
echo 'nameserver 127.0.0.53' >/etc/resolv.conf
mkdir -p /etc/systemd/system/containerd.service.d /etc/cni/net.d
rm -f /etc/systemd/system/containerd.service.d/*
printf '[Service]\nLimitNOFILE=4096\n' >/etc/systemd/system/containerd.service.d/10-site.conf
cat >>/etc/containerd/config.toml <<'EOF'
  sandbox_image = "registry.example/k8s/pause:3.10.1"
  cni.bin_dir = "/usr/lib/cni"
  containerd.runtimes.runc = {runtime_type = "io.containerd.runc.v2", options = {SystemdCgroup = true}}
EOF
printf '{"cniVersion": "0.4.0", "name": "site", "type": "bridge", "bridge": "site0", "isDefaultGateway": true, "hairpinMode": true,
  "ipam": {"type": "host-local", "subnet": "10.200.%s.0/24"}}' "$index" >/etc/cni/net.d/site.conf
sysctl -q net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1
ip route add default dev eth0
ip route add "10.200.$((1 - index)).0/24" via "10.77.0.$((11 - index))"
iptables -t nat -A POSTROUTING -s 10.200.0.0/16 ! -d 10.200.0.0/16 -j MASQUERADE
cat >/etc/systemd/system/kubelet.service <<'EOF'
[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart=/usr/local/bin/kubelet --config=/var/lib/kubelet/config.yaml $KUBELET_KUBEADM_ARGS \
  --kubeconfig=/etc/kubernetes/kubelet.conf --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf
Restart=always
EOF
systemctl daemon-reload
systemctl restart containerd
ctr -n k8s.io images import /mnt/share/coredns.tar
(($# == 1)) || exec "${@:2}"

cat >kubeadm.yaml <<'EOF'
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: 10.77.0.10}
# As on a head whose default route is on its production side.
nodeRegistration: {kubeletExtraArgs: [{name: node-ip, value: 192.0.2.10}]}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.34.3
imageRepository: registry.example/k8s
networking: {podSubnet: 10.200.0.0/16, serviceSubnet: 10.201.0.0/16}
dns: {imageTag: v1.8.4}
etcd: {local: {imageTag: 3.5.16}}
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
failSwapOn: false
evictionHard: {nodefs.available: 200Mi, imagefs.available: 200Mi}
imageGCHighThresholdPercent: 100
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
conntrack: {maxPerCore: 0, tcpEstablishedTimeout: 0s, tcpCloseWaitTimeout: 0s}
EOF
kubeadm init --config kubeadm.yaml --skip-phases addon
export KUBECONFIG=/etc/kubernetes/admin.conf
install -o ops -m 600 "$KUBECONFIG" /home/ops/.kube/config
for addon in kube-proxy coredns; do
    kubeadm init phase addon "$addon" --config kubeadm.yaml --print-manifest |
        sed 's/privileged: true/capabilities: {add: [NET_ADMIN]}/; /^ *disable /d' | kubectl apply -f -
done
