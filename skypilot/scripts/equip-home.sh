# shellcheck shell=bash
# equip-home.sh ENVIRONMENT_FILE: gives this user what SkyPilot would fetch from fixed addresses.
# It runs when the pod image is baked, and at the start of each pod, where that image needs nothing.
set -euo pipefail
files=$(dirname "$0")
runtime=${SKY_RUNTIME_DIR:-$HOME}/skypilot-runtime
# With hostNetwork the host name is the blade's, but the pod's command still names its cluster.
is_controller() { [[ $HOSTNAME == sky-*-controller-* ]] || grep -qsaE 'sky-[a-z]+-controller-[a-z0-9-]+-head' /proc/1/cmdline; }
has() { command -v "$1" >/dev/null; }
install_deb() {
    has apt-get || return 0
    local root=(sudo -n)
    ((EUID != 0)) || root=()
    "${root[@]}" apt-get update -qq
    "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y "$1"
}

if ! has conda || [[ ! -d $runtime ]] || { is_controller && ! has kubectl; }; then
    prefix=$HOME/miniconda3
    [[ ! -e $prefix ]] || prefix=$HOME/.sky-airgap-conda
    "$BASH" "$files/install-runtime.sh" "$prefix" "$runtime"
    # Last, so that the image's own Python stays the one that a task gets.
    # shellcheck disable=SC2016
    printf '[[ :$PATH: == *:%q:* ]] || export PATH=$PATH:%q\n' "$prefix/bin" "$prefix/bin:$HOME/.local/bin" >"$1"
    # SkyPilot looks for the first line. conda's own block would start Python in every shell.
    has conda || cat >>"$HOME/.bashrc" <<EOF
# >>> conda initialize >>>
$(<"$1")
. "$prefix/etc/profile.d/conda.sh"
# <<< conda initialize <<<
EOF
fi

[[ -x $HOME/.local/bin/uv ]] || install -D -m 755 "$files/uv" "$HOME/.local/bin/uv"

if is_controller; then
    # SkyPilot does not bring a controller the catalog's common/ folder.
    mkdir -p "$HOME/.sky"
    cp -rLn --no-preserve=mode "$files/catalogs" "$HOME/.sky/"
    # Older releases ask for socat together with a package that Debian and Ubuntu no longer have.
    has socat || install_deb socat
fi

# SkyPilot installs sshd in the background, and older releases configure it without waiting. They
# count on the runtime's install to take longer, but the runtime is in place by then.
[[ -e /etc/ssh/sshd_config ]] || install_deb openssh-server
