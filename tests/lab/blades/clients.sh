# shellcheck shell=bash disable=SC2016
# The real clients, with no flag that names the mirror and no proxy.

works 'the pip that comes with Python installs a wheel, in any letter case' 'Successfully installed [Ss]ix' on 1 "$RUNTIME/python -m venv by-pip && by-pip/bin/pip install Six"
works "pip does so beside the operator's own pip.conf" "timeout='7'.*Successfully installed six" on 3 \
    "$RUNTIME/pip config list && $RUNTIME/pip install --target wheels six"
works 'uv seeds an environment and installs a wheel' '\+ six==' on 1 \
    "$RUNTIME/uv venv --seed --python $RUNTIME/python by-uv && $RUNTIME/uv pip install --python by-uv six"
works 'micromamba creates an environment' 'Python 3\.10' on 1 \
    "$RUNTIME/micromamba create -qy -p ./by-mamba python && by-mamba/bin/python -V"
works 'conda creates one, with the channel named as usual' 'Python 3\.10' on 2 \
    "$RUNTIME/conda create -qy -p ./by-conda -c conda-forge python=3.10 && by-conda/bin/python -V"

# Downloading proves the mirror, and leaves /etc as it is for the check of the rollback.
works 'apt needs no update first' 'Download complete' on 1 'sudo apt-get install -y --download-only jq'
works 'apt updates with no warning' 'InRelease' on 2 'sudo apt-get update --error-on=any'
works "a blade's own sources update through the mirror, and unreachable ones only warn" \
    "Get:[0-9]+ http://upstream.example[^ ]* $LAB_SUITE/main" on 3 'timeout 60 sudo apt-get update'
works 'and its debs come' 'Download complete' on 3 'sudo apt-get install -y --download-only lsof'
fails 'signatures are still checked' 100 'not signed|NO_PUBKEY' on 2 \
    'sed "s|^Signed-By.*|Signed-By: /usr/share/keyrings/debian-archive-removed-keys.gpg|" \
        /etc/apt/sources.list.d/00-sky-airgap.sources >wrong-key.sources
    mkdir -p lists/partial
    apt-get update -o Dir::Etc::SourceList=$PWD/wrong-key.sources -o Dir::Etc::SourceParts=/dev/null \
        -o Dir::State::Lists=$PWD/lists'
works 'none of this was a miss' 'No drift\.$' sky 'node status --limit 10.77.0.[11-12]'

fails 'a wheel that the bundle lacks fails at once' 1 'No matching distribution' on 1 \
    'timeout 20 by-pip/bin/pip install iniconfig no-such-wheel'
fails 'so does a name with a typing error' 1 'not found in the package registry' on 1 \
    "timeout 20 $RUNTIME/uv pip install --python by-uv no-such-wheel"
fails 'so does a deb' 100 '404' on 1 'timeout 20 sudo apt-get install -y hello'
works 'the mirror is no open proxy' '^403$' on 1 \
    "curl -s -o /dev/null -w '%{http_code}' -x $MIRROR http://$HEAD:7480/healthz"
