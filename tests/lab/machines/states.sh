# shellcheck shell=bash
# The states in which the parts begin.

reach_bare() {
    lab_down
    lab_up 1
    serve_registry
    prepare_machines
}

reach_cluster() {
    needs bare
    must bundle
    must as_user up --accept-new --bundle /mnt/share/site/airgap.bundle
}

reach_no_cluster() {
    needs bare
    on 0 'cat >.ssh/known_hosts' <"$LAB_DIR/known_hosts"
}
