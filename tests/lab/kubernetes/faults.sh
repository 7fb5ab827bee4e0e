# shellcheck shell=bash
# One fault at a time. Each check lists all that doctor may find.

needs cluster_with_pods
started=$SECONDS
works 'doctor finds nothing on a healthy cluster' '10.77.0.12( +ok){8}.*sudo prlimit.*No fault found' at_site doctor
echo "      doctor $((SECONDS - started)) s"
soon 'it removes its pods and their namespace' '^$' on 0 'kubectl get pods,namespaces -A | { grep doctor || true; }'

drop_in=/etc/systemd/system/containerd.service.d/99-fault.conf
# with_runtime INDEX LINE: an empty line takes the fault away.
with_runtime() { must root_on "$1" "printf '[Service]\n%s\n' '$2' >$drop_in; systemctl daemon-reload; systemctl restart containerd"; }

with_runtime 1 LimitNOFILE=4096
works 'a low limit in the runtime' '^blade1:runtime:low-limit$' faults
fails 'node setup does not pretend that it holds' 1 'the container runtime, and so each new pod, gets an open-file limit of 4096' at_site node setup
with_runtime 1 ''

with_runtime 2 'Environment=no_proxy=localhost,127.0.0.1,.cluster.local NO_PROXY=localhost,127.0.0.1,.cluster.local'
works 'a proxy that swallows pod addresses, in the runtime' '^blade2:runtime:proxy-swallows$' faults
with_runtime 2 ''
start_pod pasted blade1 "env: [{name: http_proxy, value: 'http://$HEAD:3128'}, {name: NO_PROXY, value: 'localhost,.cluster.local'}],"
works "the same, in a pod's own variables" '^blade1:pod:pod-proxy-swallows$' faults
must kubectl delete pod pasted

must root_on 2 "echo 'nameserver 127.0.0.53' >/etc/stub.conf
    sed -i 's|^resolvConf:.*|resolvConf: /etc/stub.conf|' /var/lib/kubelet/config.yaml && systemctl restart kubelet"
works 'a loopback resolver' '^blade2:runtime:loopback-resolver$' faults
works 'node setup mends it' 'blade2 +2 changes made' at_site node setup

must root_on 0 'systemctl stop lab-proxy'
works 'a dead proxy' '^blade1:service:dead-proxy blade2:service:dead-proxy head:pod:proxy-not-reached$' faults
must root_on 0 'systemctl start lab-proxy'

must root_on 2 'systemctl stop sky-airgap-mirror'
works 'a stopped mirror' '^blade2:service:mirror-down$' faults
must root_on 2 'systemctl start sky-airgap-mirror'

subnet=$(kubectl get node blade2 -o 'jsonpath={.spec.podCIDR}')
must root_on 1 "iptables -t mangle -I FORWARD -s $subnet -j DROP"
works 'forwarding dropped between two blades' '^blade1:pod:no-pod-traffic blade2:pod:no-pod-traffic$' faults
works 'each names the other' '^10.77.0.12 10.77.0.11$' jq -r '[.nodes[].faults[].peer] | join(" ")' "$LAB_DIR/doctor.json"
must root_on 1 'iptables -t mangle -D FORWARD 1'

must ip -n "$LAB_SWITCH" link set port2 mtu 1300
works 'a small MTU' '^blade2:pod:small-mtu$' faults
must ip -n "$LAB_SWITCH" link set port2 mtu 1500

boot=$(root_on 1 'systemctl show -P InvocationID ssh.service')
capture root_on 1 'systemctl reboot'
wait_until 150 root_on 1 "test \$(systemctl show -P InvocationID ssh.service) != $boot" || die "blade1 did not come back"
soon 'after a reboot, its pods run again' 'Successfully installed six' in_pod worker "$PIP_INSTALL"
soon 'the blade is Ready' 'blade1 +10.77.0.11 +Ready' at_site cluster status
soon 'and doctor finds its mirror and pod network in order' '^$' faults
leaves cluster_with_pods
