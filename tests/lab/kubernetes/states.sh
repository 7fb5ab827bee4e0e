# shellcheck shell=bash
# The states in which the parts begin. Each is reached from the one above it.

reach_bare() {
    lab_down
    lab_up 2
    serve_registry
    prepare_site
}

reach_cluster() {
    needs bare
    must bundle
    must at_site node setup --accept-new
    must at_site cluster up
}

start_usual_pods() {
    start_pod worker blade1 "imagePullPolicy: Always, $MIRROR_MOUNTS" "$MIRROR_VOLUMES"
    start_pod on-head head
}

reach_cluster_with_pods() {
    needs cluster
    start_usual_pods
}

reach_reset() {
    needs cluster_with_pods
    must at_site cluster reset --yes
}

roll_back_all() { while on 0 'sudo test -d /var/lib/sky-airgap/journal'; do must at_site node rollback; done; }

# containerd and its images stay.
reach_rolled_back() {
    needs reset
    roll_back_all
}
