#!/bin/bash
# Runs on each lab machine: what Kubernetes needs only because the machine is a container that
# shares this one's kernel. None of it belongs in the product.
set -euo pipefail

if [[ ${1:-} == before-kubelet ]]; then
    # nspawn mounts the v1 controllers read-only; each is rooted in this machine's own subtree.
    findmnt -rn -t cgroup -o TARGET | xargs -rn1 mount -o remount,bind,rw || true
    ln -sf /dev/null /dev/kmsg
    # The kubelet insists on these global values. It is shown files that have them.
    while read -r key value; do
        echo "$value" >"/run/lab-${key//\//-}"
        mountpoint -q "/proc/sys/$key" || mount --bind "/run/lab-${key//\//-}" "/proc/sys/$key"
    done <<'EOF'
kernel/keys/root_maxbytes 25000000
kernel/keys/root_maxkeys 1000000
kernel/panic 10
kernel/panic_on_oops 1
vm/overcommit_memory 1
vm/panic_on_oom 0
EOF
    # kube-proxy is not privileged here, and cannot set this itself.
    echo 1 >/proc/sys/net/ipv4/conf/all/route_localnet
    exit
fi

install "$0" /usr/local/sbin/lab-container-host
mkdir -p /etc/systemd/system/{kubelet.service.d,sysinit.target.wants} /etc/containerd
printf '[Service]\nExecStartPre=/usr/local/sbin/lab-container-host before-kubelet\n' >/etc/systemd/system/kubelet.service.d/lab.conf
printf '%s\n' '[Unit]' DefaultDependencies=no Before=sysinit.target '[Service]' Type=oneshot \
    'ExecStart=/usr/local/sbin/lab-container-host before-kubelet' >/etc/systemd/system/lab-early.service
ln -s ../lab-early.service /etc/systemd/system/sysinit.target.wants/
"$0" before-kubelet
systemctl daemon-reexec
cat >/etc/containerd/config.toml <<'EOF'
# The operator's own file.
version = 2
[plugins."io.containerd.grpc.v1.cri"]
  restrict_oom_score_adj = true # There is no CAP_SYS_RESOURCE here.
EOF
