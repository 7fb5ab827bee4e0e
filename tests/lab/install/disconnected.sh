# shellcheck shell=bash
# This machine builds. Only files on a disk, /mnt/share, pass between it and the site.

new_machines
builder=$LAB_DIR/builder
mkdir "$builder"
cat >"$builder/airgap.yaml" <<EOF
target: {os: $(os_of_lab)}
cache_dir: $DEV_CACHE/bundler
trust: [release.pub]
bundle: {conda: [python=3.10], pip: [six]}
install: {runtime: true}
head: $(address_of 1)
nodes: [$TARGET]
keep_free: 1GiB
EOF
build() { (cd "$builder" && "$CLONE/build/installed/bin/sky-airgap" "$@"); }
at_site() { on 1 "sky-airgap/bin/sky-airgap $* -f sky-airgap/airgap.yaml"; }
install_cycler() { on 2 '/opt/sky-airgap/runtime/bin/pip install --retries 0 --target wheels cycler'; }

must build keygen
works 'a bundle carries the program, and says how to start' 'tar -xf first.bundle sky-airgap' \
    build bundle --with-self --sign release.key -o "$LAB_SHARE/first.bundle"
must on 1 'tar -xf /mnt/share/first.bundle sky-airgap'
works 'that file and tar set up the site' 'bundle: skipped.*Set up 1 node.*No fault found' \
    at_site up --accept-new --bundle /mnt/share/first.bundle
fails 'a blade asks for a wheel in vain' 1 'No matching distribution' install_cycler
at_site node status --json >"$builder/status.json" 2>/dev/null

works 'the status, carried back, gives a delta with that wheel' 'Added to bundle.pip.*cycler.*a delta since' \
    build bundle --add-missing status.json --since "$LAB_SHARE/first.bundle" --sign release.key -o "$LAB_SHARE/delta.bundle"
judge 'which is small' test "$(stat -c %s "$LAB_SHARE/delta.bundle")" -lt 500000
works 'the site takes it' 'Set up 1 node.*No fault found' at_site up --bundle /mnt/share/delta.bundle
works 'and the blade gets its wheel' 'Successfully installed cycler' install_cycler
