# shellcheck shell=bash disable=SC2016
# The real pip and uv, beside the site's own settings for them.

UV=/mnt/share/sky-airgap/libexec/sky-airgap/uv
uv_install() { on 1 "$UV pip install --no-cache --python /usr/bin/python3 --target \$(mktemp -d) $1"; }

new_blade
install_set pip
put 1 /etc/pip.conf '[global]' 'no-index = true' 'timeout = 7'
put 1 /etc/uv/uv.toml 'extra-index-url = ["http://gone.example/simple"]' '[[index]]' 'url = "http://dead.example/simple"'
configure 'bundle: {pip: [six]}'
must bundle
must at_site node setup
works "pip uses the mirror, though the site's file said no-index" 'Successfully installed six' on 1 'pip install --target wheels six'
works "uv does, beside the site's dead indexes" '\+ six==' uv_install six

serve_as_upstream "$LAB_SWITCH" 10.77.0.1 <<<'bundle: {pip: [iniconfig]}'
must root_on 1 'sed -i "/gone.example/d; s|dead.example|10.77.0.1/pypi|" /etc/uv/uv.toml'
works "a live index of the site's still serves what the bundle lacks" '\+ iniconfig==.*\+ six==' uv_install 'six iniconfig'
works 'and that is no miss' 'No drift\.$' at_site node status

put 1 "/home/$LAB_USER/.config/pip/pip.conf" '[install]' 'index-url = http://gone.example/simple'
works "a user's own index is named, and is no fault" '\.config/pip/pip.conf:2 overrules.*No drift' at_site node status
must root_on 1 'echo PIP_NO_INDEX=1 >>/etc/environment'
for command in 'node setup' 'node status' doctor; do
    fails "$command names a variable that hides the mirror" 1 'pip uses no index.*/etc/environment:[0-9]' at_site "$command"
done
