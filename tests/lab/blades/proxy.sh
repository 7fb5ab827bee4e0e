# shellcheck shell=bash disable=SC2016
# With a proxy: it reaches each layer, and is asked only for what the bundle lacks.

proxy_log() { root_on 0 'tr -d "\0" </var/log/lab-proxy.log'; }
fetch='curl -fsS -m 10 http://upstream.example/healthz'

fails 'a blade cannot reach the upstream by itself' 6 '' on 1 "$fetch"
configure_fully "proxy: $LAB_PROXY" 'no_proxy: [.lab.example]'
works 'setup applies the proxy' 'Set up 3 nodes' sky node setup
judge "it does not print the proxy's password" lacks 'pass%2Dword'
works 'a login goes through it' '^ok ' on 1 "$fetch"
works 'sudo goes through it' '^ok ' on 1 "sudo $fetch"
works 'a service goes through it' '^ok ' in_service 1 "$fetch"
works 'both letter cases are set' "^$LAB_PROXY $LAB_PROXY $LAB_PROXY $LAB_PROXY\$" \
    in_service 1 'printenv http_proxy HTTP_PROXY https_proxy HTTPS_PROXY | xargs'
works 'the head is left without it' '^none$' on 0 'echo ${http_proxy:-none}'

must root_on 0 'truncate -s 0 /var/log/lab-proxy.log'
works 'other nodes answer by name and address' '^ok .*ok ' on 1 'curl -fsS blade2:7480/healthz 10.77.0.13:7480/healthz'
works 'a bundled wheel installs' 'Successfully installed six' on 1 "$RUNTIME/pip install --no-cache-dir --target again six"
works 'a bundled deb comes' 'Download complete' on 1 'sudo apt-get install -y --download-only lsof'
capture proxy_log
judge 'none of that asked the proxy' lacks Request

works 'pip gets a wheel that the bundle lacks' 'Successfully installed colorama' on 1 \
    'by-pip/bin/pip install --trusted-host upstream.example colorama'
works 'uv does' '\+ cycler==' on 1 "$RUNTIME/uv pip install --python by-uv cycler"
works 'apt does' 'Download complete' on 1 'sudo apt-get install -y --download-only tree'
works "apt does, by the blade's own source too" 'Download complete' on 3 'sudo apt-get install -y --download-only ed'
works 'micromamba does, and takes the rest from the mirror' "tree-.*$MIRROR/conda/conda-forge/linux-[a-z0-9]+/python-3" on 1 \
    "$RUNTIME/micromamba create -qy -p ./mamba-tree python tree && $RUNTIME/micromamba list -p ./mamba-tree --explicit | sort -r"
works 'conda does' 'tree v' on 2 "$RUNTIME/conda create -qy -p ./conda-tree tree && conda-tree/bin/tree --version"
works 'those came through the proxy' 'colorama.*cycler.*tree_.*ed_.*tree-' proxy_log
works 'the mirror is still no open proxy' '^403$' on 1 \
    "no_proxy= NO_PROXY= curl -s -o /dev/null -w '%{http_code}' -x $MIRROR http://$OUTSIDE_ADDRESS/healthz"

must sky 'node rollback --limit 10.77.0.[11-13]'
works 'rollback takes the proxy from logins' '^none$' on 1 'echo ${http_proxy:-none}'
fails 'and from services' 1 '^$' in_service 1 'printenv http_proxy'
configure_fully
