# shellcheck shell=bash disable=SC2016
# From bare blades to Ready nodes, with three commands.

needs bare
must on 0 'mkdir .kube && echo "# theirs" >.kube/config'
started=$SECONDS
must bundle
bundled=$SECONDS
fails 'cluster up waits for node setup' 1 'not-set-up' at_site cluster up --accept-new
setting_up=$SECONDS
must at_site node setup
set_up=$SECONDS
must at_site cluster up
judge 'bundle, node setup and cluster up give three Ready nodes' ended_with 0 'blade1 +10.77.0.11 +Ready.*blade2 +10.77.0.12 +Ready.*head +10.77.0.10 +Ready'
echo "      bundle $((bundled - started)) s, node setup $((set_up - setting_up)) s, cluster up $((SECONDS - set_up)) s"

works "the kubeconfig that was there is unharmed" '^# theirs$' on 0 'cat .kube/config'
must on 0 'rm .kube/config'
works 'a second cluster up joins nobody, and provides the missing kubeconfig' 'No node had to join.*through ~/.kube/config' at_site cluster up
works 'a second node setup changes nothing' 'Nothing changed' at_site node setup
works "containerd's file keeps the operator's lines" "operator's own file.*restrict_oom_score_adj = true # There" \
    root_on 1 'cat /etc/containerd/config.toml'
works 'only the registry that has bundled images is mirrored' "^$REGISTRY\$" root_on 1 'ls /etc/containerd/certs.d'
works 'no pod is privileged' '^$' on 0 'kubectl get pods -A -o json | { grep "privileged\": true" || true; }'
works "nothing of the cluster but kube-proxy's health port listens on every interface" '^$' root_on 0 \
    "ss -Hltnp | grep -E 'kube|etcd' | awk '{print \$4}' | { grep -vE '^($HEAD|127.0.0.1):|:10256\$' || true; }"
works 'the control plane has no proxy variables' '^$' root_on 0 '! grep -ri proxy= /etc/kubernetes/manifests'
leaves cluster
