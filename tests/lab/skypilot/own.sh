# shellcheck shell=bash disable=SC2016
# A SkyPilot that the user installed, and an upgrade that undoes our edit.

needs skypilot
with_own() { on 0 "export PATH=\$PWD/own/bin:\$PATH PIP_INDEX_URL=http://127.0.0.1:7480/pypi/simple/; $1 2>&1"; }
must on 0 '$(dirname $(readlink .local/bin/sky))/python3 -m venv own'
works "the head's mirror has SkyPilot for a user's own environment" 'Successfully installed' \
    with_own "pip install --no-compile 'skypilot[kubernetes]==$RELEASE'"
works 'sky setup uses the SkyPilot that is installed' 'Using SkyPilot.*/own/lib/.*backend_utils.py' \
    with_own 'sky-airgap sky setup -f /mnt/share/site/airgap.yaml'
capture with_own "pip install --no-compile --force-reinstall --no-deps skypilot==$RELEASE"
fails 'doctor notices that a reinstall undid the edit' 1 'sky-internet-check' \
    with_own 'sky-airgap doctor -f /mnt/share/site/airgap.yaml'
must on 0 'rm -r own'
