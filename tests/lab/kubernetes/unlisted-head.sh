# shellcheck shell=bash disable=SC2016
# A second cluster on the same machines, whose head is not in `nodes`.

needs reset
sed -i '/^nodes:/,$d' "$SITE/airgap.yaml"
echo 'nodes: ["10.77.0.[11-12]"]' >>"$SITE/airgap.yaml"
works 'after a reset, a cluster comes up again, with a head that is no worker' "head +$HEAD +Ready +head +v" at_site cluster up
works 'the head runs none of the pods' '^2$' kubectl get daemonset with-sidecar -o 'jsonpath={.status.desiredNumberScheduled}'
soon 'doctor finds nothing' '^$' faults
must at_site cluster reset --yes
roll_back_all
leaves rolled_back
