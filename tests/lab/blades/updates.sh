# shellcheck shell=bash
# From a miss to the next bundle, and back.

generation=$(on 1 "curl -s $MIRROR/healthz")
prefix=$(on 1 'readlink /opt/sky-airgap/runtime')

works 'status lists the misses' 'apt hello.*pip iniconfig' sky node status
works '--add-missing bundles them, less the one that does not exist' \
    'left out the pip package no-such-wheel.*Added to bundle.apt[^:]*: hello' sky bundle --add-missing
works 'airgap.yaml has them, and its comment' 'pip: \[six, uv, iniconfig\]  # ours' on 0 'cat airgap.yaml'
works 'setup copies only what is new' 'blade1 +[0-9]+ changes made, [0-9.]+ KiB copied' sky node setup --limit 10.77.0.11
works 'the wheel now installs' 'Successfully installed iniconfig' on 1 'by-pip/bin/pip install iniconfig'
works 'the deb now comes' 'Download complete' on 1 'sudo apt-get install -y --download-only hello'
works 'the runtime has it too' '' on 1 "$RUNTIME/python -c 'import iniconfig'"

must sky node rollback --limit 10.77.0.11
works "rollback brings back the mirror's generation" "^$generation\$" on 1 "curl -s $MIRROR/healthz"
works 'and the runtime' "^$prefix\$" on 1 "readlink /opt/sky-airgap/runtime && $RUNTIME/python -c 'import six'"

configure_fully
must sky bundle
works 'the first config gives the first bundle again' 'Nothing changed' sky node setup
works '--locked gives the same bytes from an empty cache' '' on 0 \
    'XDG_CACHE_HOME=~/empty-cache sky-airgap bundle --locked -o again.bundle && cmp airgap.bundle again.bundle'
