# shellcheck shell=bash disable=SC2016
# The lab may not register qemu with the shared kernel, so on blade2 two wrappers stand in for that.

if [[ $(uname -m) != x86_64 ]]; then
    skip 'the aarch64 agent under qemu' 'this machine is no x86_64'
    return
fi
new_machines
cp /usr/bin/qemu-aarch64-static "$LAB_SHARE/"
printf '%s\n' '#!/bin/sh' 'echo aarch64' | root_on 2 'cat >/usr/local/bin/uname'
printf '%s\n' '#!/bin/bash' 'qemu=/mnt/share/qemu-aarch64-static' 'set -- "${@//exec \/proc/exec $qemu /proc}"' \
    'exec /bin/sh "${@//exec \$a/exec $qemu \$a}"' | root_on 2 'cat >/usr/local/bin/sh && chmod +x /usr/local/bin/*'
printf '%s\n' "nodes: [$TARGET]" 'settings: {nofile: 16384, fuse: true}' | on 1 'cat >airgap.yaml'
must on 1 'tar -xf /mnt/share/sky-airgap-*.tar.gz && mv sky-airgap-* sky-airgap'

works 'setup works through the agent under qemu' 'Set up 1 node' on 1 'sky-airgap/bin/sky-airgap node setup --accept-new'
works 'the limit is in effect' '^16384$' on 2 'ulimit -n'
works 'it was the aarch64 agent' '' root_on 2 'cmp /var/lib/sky-airgap/agents/*/* /mnt/share/installed/libexec/sky-airgap/sky-airgap-agent-aarch64'
works 'which also rolls back' 'Rolled back 1 node' on 1 'sky-airgap/bin/sky-airgap node rollback'

# systemd cannot start it without qemu, so its mirror is run by hand, on a mounted system's store.
must root_on 1 'set -e; PATH=/home/'"$LAB_USER"'/sky-airgap/bin:$PATH
    mkdir -p system/etc && cp /etc/os-release system/etc/ && echo served >note
    echo "{bundle: {files: [note]}, keep_free: 0}" >airgap.yaml
    sky-airgap bundle && sky-airgap node setup --root system
    sed "s|/var/lib/sky-airgap|/root/system&|" system/etc/sky-airgap/mirror.json >mirror.json
    systemd-run /mnt/share/qemu-aarch64-static /mnt/share/installed/libexec/sky-airgap/sky-airgap-agent-aarch64 mirror /root/mirror.json'
soon 'and serves a mirror' '^served$' on 1 'curl -fsS 127.0.0.1:7480/files/note'
