# shellcheck shell=bash
# Runs as root inside the new Debian or Ubuntu system, and makes it SkyPilot's pod image. All comes
# from $SKY_AIRGAP_MIRROR. Nothing of this run may stay, so that equal inputs can give equal bytes.
set -euo pipefail
umask 022
home=/home/sky files=/tmp/skypilot

fetch() { curl --silent --show-error --fail --create-dirs "$SKY_AIRGAP_MIRROR/bake/$1" --output "$2"; }
rm -f /etc/apt/sources.list /etc/apt/sources.list.d/*
fetch files.txt /tmp/files.txt
while read -r path; do fetch "root$path" "$path"; done </tmp/files.txt

useradd --create-home --uid 1000 --user-group --shell /bin/bash sky
echo 'sky ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/sky
chmod 440 /etc/sudoers.d/sky
chmod -R a+rX "$files" /etc/apt
as_sky() { setpriv --reuid 1000 --regid 1000 --clear-groups env HOME=$home "$@"; }
cd $home
as_sky bash $files/equip-home.sh /tmp/environment
# A login resets PATH.
# shellcheck disable=SC2016
echo "PATH=$home/miniconda3/bin:$home/.local/bin:"'$PATH' >/etc/profile.d/conda.sh
ln -s $home/miniconda3/bin/kubectl /usr/local/bin/kubectl

sed -i -E 's/127\.0\.0\.1[:_][0-9]+/mirror.invalid/g' $home/miniconda3/conda-meta/*.json
rm -rf /etc/ssh/ssh_host_* /etc/{hostname,resolv.conf} /var/cache/ldconfig/aux-cache /var/log/{alternatives,dpkg}.log
# Never all of /tmp: without its apt.conf there, mmdebstrap would clean the head's apt in place of this one.
rm -r $files /tmp/{files.txt,environment}
# A Python that cannot use its bytecode compiles Ray anew in every pod. Bytecode holds its source's
# time, and depends on what its compiler saw before, so both are fixed.
find $home -name __pycache__ -prune -exec rm -rf {} +
find $home -name '*.py' -exec touch --no-dereference --date "@$SOURCE_DATE_EPOCH" {} +
compile=("$home/miniconda3/bin/python" -B -W ignore -m compileall -qq --invalidation-mode timestamp)
# The standard library goes first and alone, as the other compilers load it.
as_sky PYTHONHASHSEED=0 "${compile[@]}" -x '/(site-packages|tests?)/' \
    "$($home/miniconda3/bin/python -B -c 'import os; print(os.path.dirname(os.__file__))')" || true
find $home -name '*.py' -type f -not -path '*/tests/*' -not -path '*/test/*' -print0 | sort -z |
    as_sky PYTHONHASHSEED=0 xargs -0 -n 400 -P "$(nproc)" "${compile[@]}" || true # Some files are for other Pythons.
as_sky $home/skypilot-runtime/bin/python -B -c 'import ray'
