# shellcheck shell=bash
# Nodes that leave and join, their accelerators, and the end of the cluster.

needs cluster_with_pods
fails 'cluster reset asks first' 2 'not confirmed' at_site cluster reset
works 'it resets one blade' 'Reset: 10.77.0.12\.' at_site cluster reset --yes --limit 10.77.0.12
sed -i '$d' "$SITE/airgap.yaml"
printf '  - %s\n' "$HEAD" '{host: "10.77.0.[11-12]", accelerator: T4}' >>"$SITE/airgap.yaml"
works 'cluster up joins only that blade' 'Joined: 10.77.0.12[[:space:]]' at_site cluster up
works 'the label is in lower case' 'blade1.*blade2' kubectl get nodes -l skypilot.co/accelerator=t4
soon 'doctor names the labelled blades that have no GPU' '^blade1:runtime:no-allocatable-gpu blade2:runtime:no-allocatable-gpu$' faults

# What a device plugin would report.
for node in blade1 blade2; do
    must kubectl patch node "$node" --subresource=status -p '{"status": {"capacity": {"nvidia.com/gpu": "1"}}}'
done
soon 'status counts them per node and in total' 't4: 1 per node, 2 in total' at_site cluster status

works 'cluster reset takes the cluster down' 'Reset: 10.77.0.10, 10.77.0.11, 10.77.0.12' at_site cluster reset --yes
works 'it leaves no pod, route, rule or program' '^$' root_on 1 \
    'ctr -n k8s.io tasks ls -q; ip route show proto 177; iptables-save | grep -E "SKY|KUBE"; pgrep kubelet; ls /usr/local/bin /etc/cni/net.d/* 2>/dev/null | grep -v :; true'
leaves reset
