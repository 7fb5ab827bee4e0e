# shellcheck shell=bash disable=SC2016
# What a pod gets, on the cluster that we built.

needs cluster
works "a manifest's pods start on every node, with Always, an init container and a sidecar" 'successfully rolled out' \
    kubectl rollout status --timeout=120s daemonset/with-sidecar
start_usual_pods
works 'a pod has the open-file limit' '^16384:16384$' in_pod worker "$LIMITS"
works 'so has one on the head' '^16384:16384$' in_pod on-head "$LIMITS"
works "it resolves the cluster's names and the site's" "10.96.0.1 .*$LAB_DNS_ADDRESS" \
    in_pod worker "getent hosts kubernetes.default $LAB_DNS_NAME"
works 'pip installs' 'Successfully installed six' in_pod worker "$PIP_INSTALL"
works "sudo apt-get installs a deb of the image's own release" 'trixie.*Hello, world' in_pod worker "$APT_INSTALL"
fails "sudo prlimit on the user's own process still fails, harmlessly" 1 'Operation not permitted' \
    in_pod worker 'sudo prlimit --nofile=16384:16384 --pid $$'

must root_on 2 "ctr -n k8s.io images ls -q | grep -F lab/tools | xargs ctr -n k8s.io images rm --sync"
start_pod collected blade2
works 'a pod starts whose image was collected' 'Pulled' kubectl get events --field-selector involvedObject.name=collected
works 'skopeo reads an image from the mirror' 'sha256:' in_namespace "$LAB_SWITCH" \
    skopeo inspect --tls-verify=false --format '{{.Digest}}' "docker://10.77.0.11:7480/$TOOLS"
leaves cluster_with_pods
