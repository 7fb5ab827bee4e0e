# shellcheck shell=bash
# A pod names this file in BASH_ENV, so each bash reads it before its own script. The first one
# prepares the pod and the others wait for that. It stays silent: rsync runs through such a shell.
sky_airgap_start() {
    local IFS=' ' first state
    # /tmp may outlive the container, or be shared. The 22nd field is when its first process started.
    read -ra first </proc/1/stat || true
    state=/tmp/.sky-airgap-$HOSTNAME-${first[21]:-0}
    if [[ ! -e $state/ready ]]; then
        BASH_ENV='' "$BASH" /etc/sky-airgap/pod/prepare.sh "$state" </dev/null >/dev/null || true
    fi
    # shellcheck source=/dev/null
    [[ ! -r $state/environment ]] || . "$state/environment"
    # shellcheck source=/dev/null
    [[ ! -r /etc/sky-airgap/pod/https.sh ]] || . /etc/sky-airgap/pod/https.sh "$state"
}
sky_airgap_start
unset -f sky_airgap_start
