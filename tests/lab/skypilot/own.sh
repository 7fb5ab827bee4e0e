# shellcheck shell=bash disable=SC2016
# A SkyPilot that the user installed, and an upgrade that undoes our edit.

with_own() { on 0 "PATH=\$PWD/own/bin:\$PATH; $1 2>&1"; }
must on 0 '.local/share/sky-airgap/skypilot/*/conda/bin/python3 -m venv own'
must with_own 'pip install --no-compile "skypilot[kubernetes]"'
works 'sky setup uses the SkyPilot that is installed' 'Using SkyPilot.*/own/lib/.*backend_utils.py' \
    with_own 'sky-airgap sky setup -f /mnt/share/site/airgap.yaml'
must with_own 'pip install --force-reinstall --no-deps skypilot'
fails 'doctor notices that a reinstall undid the edit' 1 'sky-internet-check.*1 fault found' \
    with_own 'sky-airgap doctor -f /mnt/share/site/airgap.yaml'
must on 0 'rm -r own'
