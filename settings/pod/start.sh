# shellcheck shell=bash
# A pod names this file in BASH_ENV, so each bash reads it before its own script. The first one
# prepares the pod and the others wait for that. It stays silent: rsync runs through such a shell.
if [[ ! -e /tmp/.sky-airgap/ready ]]; then
    BASH_ENV='' "$BASH" /etc/sky-airgap/pod/prepare.sh </dev/null >/dev/null || true
fi
# shellcheck source=/dev/null
[[ ! -r /tmp/.sky-airgap/environment ]] || . /tmp/.sky-airgap/environment
