# shellcheck shell=bash
# install-runtime.sh CONDA_PREFIX RUNTIME: installs conda with Python and kubectl, then a virtual
# environment with SkyPilot and Ray, from $SKY_AIRGAP_MIRROR and the lists beside this file.
# What is there already stays.
set -euo pipefail
files=$(dirname "$0") prefix=$1 runtime=$2

# The shared files are not executable, and /tmp may be mounted noexec.
scratch=$prefix.build
mkdir -p "$scratch"
trap 'rm -rf "$scratch"' EXIT
install -m 755 "$files/micromamba" "$files/uv" "$scratch/"
# No index, proxy or other setting of the caller's may reach the installers.
run() { env -i PATH=/usr/bin:/bin HOME="$scratch" TMPDIR="$scratch" LC_ALL=C.UTF-8 "$scratch/$1" "${@:2}"; }

if [[ ! -d $prefix ]]; then
    channels=()
    while read -r name; do channels+=(--channel "$SKY_AIRGAP_MIRROR/conda/$name"); done <"$files/channels.txt"
    run micromamba create --yes --quiet --no-rc --no-pyc --root-prefix "$scratch/mamba" --prefix "$prefix" \
        --override-channels --channel-priority disabled "${channels[@]}" --file "$files/conda.txt"
    # conda would take the exact builds in the history as the user's wish, and never move one.
    : >"$prefix/conda-meta/history"
fi

if [[ ! -d $runtime ]]; then
    run uv venv --quiet --no-config --python "$prefix/bin/python" "$runtime"
    run uv pip install --quiet --no-config --no-deps --require-hashes --python "$runtime/bin/python" \
        --default-index "$SKY_AIRGAP_MIRROR/pypi/simple/" --requirement "$files/requirements.txt"
fi
