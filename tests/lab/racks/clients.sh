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
for command in 'node setup' 'node status' doctor; do
    fails "$command names a file of the user's that hides the mirror" 1 "pip of $LAB_USER uses.*\.config/pip/pip.conf:2" at_site "$command"
done
