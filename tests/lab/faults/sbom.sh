# shellcheck shell=bash disable=SC2016
# The bill of materials of real packages, judged by CycloneDX's own library.

tools=$DEV_CACHE/cyclonedx work=$LAB_DIR/sbom
if [[ ! -e $tools/ready ]]; then
    must python3 -m venv "$tools"
    must "$tools/bin/pip" install 'cyclonedx-python-lib[json-validation]'
    touch "$tools/ready"
fi
mkdir "$work"
printf '%s\n' "cache_dir: $DEV_CACHE/bundler" 'bundle: {pip: [six], conda: [tree], apt: [jq], files: [airgap.yaml]}' >"$work/airgap.yaml"
must "$BUILD_DIR/bin/sky-airgap" bundle -f "$work/airgap.yaml"
"$BUILD_DIR/bin/sky-airgap" inspect --sbom "$work/airgap.bundle" >"$work/sbom.json"
jq '.components[0].hashes[0].content = "x"' "$work/sbom.json" >"$work/wrong.json"

validate() { unshare --net "$tools/bin/python" "$REPO/tests/lab/faults/validate_sbom.py" "$work/$1"; }
component() { jq -r --arg name "$1" '.components[] | select(.name == $name) | [.purl, .licenses[].license.name] | join(" ")' "$work/sbom.json"; }

works 'the bill of materials is valid CycloneDX, and so is each package URL' '^valid$' validate sbom.json
fails 'the validator can fail' 1 'does not match' validate wrong.json
works "it has a wheel's licence" '^pkg:pypi/six@[0-9.]+ MIT$' component six
works "a conda package's" '^pkg:conda/tree@[0-9.]+\?build=.*subdir=linux-.* GPL' component tree
works "and a deb's" '^pkg:deb/debian/jq@.*arch=.* MIT' component jq
