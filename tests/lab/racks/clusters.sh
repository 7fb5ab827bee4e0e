# shellcheck shell=bash disable=SC2016
# Other people's clusters, as their files and a stand-in for kubectl show them.

new_blade
echo words >"$SITE/words"
NODES=$HEAD configure 'bundle: {files: [words]}'
must bundle
put 0 /etc/kubernetes/admin.conf '{}'
put 0 /etc/kubernetes/kubelet.conf '{}'
put 0 /usr/local/bin/kubectl '#!/bin/sh' 'case $* in *ippools*) echo 172.20.0.0/14 ;; *" pods "*) cat /etc/pods ;; esac'
put 0 /etc/pods "calico-system|Pending|true|$HEAD_PRODUCTION_ADDRESS||cni.example/calico/cni:1 cni.example/calico/node:1" \
    "default|Running||$HEAD_PRODUCTION_ADDRESS|172.31.5.5| apps.example/web:1"
must root_on 0 'chmod +x /usr/local/bin/kubectl && ip address add 172.31.5.5 dev lo'
works "the images of a CNI's pods are offered, running or not" 'System images.*calico/cni:1.*calico/node:1' at_site node setup
judge "an application's are not" lacks apps.example
works "a pod reaches its mirror at the node's production address" '^ok ' on 0 \
    "curl -fsS --interface 172.31.5.5 $HEAD_PRODUCTION_ADDRESS:7480/healthz"
fails 'the production network does not' 1 '^$' in_namespace "$LAB_OUTSIDE" sh -c \
    "curl -s -m 5 --noproxy '*' $HEAD_PRODUCTION_ADDRESS:7480/healthz || exit 1"

NODES="$HEAD, $BLADE" configure "settings: {proxy: '$LAB_PROXY'}"
provide_containerd bookworm
# Like k3s, its first process shows no environment.
put 1 /etc/systemd/system/k3s-agent.service '[Service]' EnvironmentFile=-/etc/systemd/system/k3s-agent.service.env \
    "ExecStart=sh -c '/mnt/share/containerd-bookworm/containerd & exec env -i sleep infinity'"
must root_on 1 'systemctl start k3s-agent'
works "k3s's proxy is proved by its containerd" 'Set up [12] node' at_site node setup
works "no_proxy has Calico's pool, and the range of a pod outside it" '172.20.0.0/14,172.31.0.0/16' on 1 'echo $no_proxy'
put 1 /etc/systemd/system/k3s-agent.service.env "HTTPS_PROXY='http://old.example:80'"
must root_on 1 'systemctl restart k3s-agent'
fails "a proxy in k3s's own file is named" 1 'k3s-agent.service.env:1 overrules settings.proxy' at_site node setup
