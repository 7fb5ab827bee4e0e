# shellcheck shell=bash
# What 'up' has made of the machines.

needs cluster
works "the head has SkyPilot's programs" '/rsync.*/socat.*/nc.*/kubectl.*/sky' on 0 "bash -lc 'type -P rsync socat nc kubectl sky'"
works 'its OpenSSH, which is one update behind, was left alone' '~behind.*~behind' root_on 0 'dpkg-query -W openssh-server openssh-client'
works "kube-proxy is kubeadm's own, and privileged" '^true 2$' kubectl -n kube-system get daemonset kube-proxy \
    -o 'jsonpath={.spec.template.spec.containers[0].securityContext.privileged} {.status.numberReady}'
works "the API server's certificate lasts more than nine years" 'will not expire' root_on 0 \
    "openssl x509 -checkend $((9 * 366 * 86400)) -in /etc/kubernetes/pki/apiserver.crt"
works 'the inotify limits are raised' '^1024 65536$' root_on 1 'sysctl -n fs.inotify.max_user_{instances,watches} | xargs'
check_pods 'after up'
leaves cluster
