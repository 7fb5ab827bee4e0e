# shellcheck shell=bash
# Does for a task in a sandbox what SkyPilot does for it in a pod.
#   bash sandbox.sh prepare [SOURCE PATH]...   installs SkyPilot's usual tools and copies the task's files
#   . sandbox.sh enter                         starts each of the task's scripts

# SkyPilot does the same for an image that runs as root.
if ((EUID == 0)) && ! command -v sudo >/dev/null; then
    sudo() { env "$@"; }
fi

if [[ $1 == enter ]]; then
    # shellcheck source=/dev/null
    ! command -v conda >/dev/null || { set -a && . "$(conda info --base)/etc/profile.d/conda.sh"; set +a; }
    cd ~/sky_workdir || exit
    # The trap tells the head of each command of the script itself. Its last argument keeps $_ as it was.
    set -o functrace
    # shellcheck disable=SC2016,SC2034
    SANDBOX_TRAP='{ [[ ${BASH_SOURCE[0]} != "$0" ]] || printf "%s %q\n%.0s" "$LINENO" "$BASH_COMMAND" "$_" >/run/sky-airgap/commands; } 2>/dev/null'
    return
fi

set -e
shift
missing=()
for program in curl wget rsync patch gcc; do
    command -v $program >/dev/null || missing+=("$program")
done
if ((${#missing[@]})) && command -v apt-get >/dev/null; then
    sudo apt-get update -qq || true
    sudo DEBIAN_FRONTEND=noninteractive apt-get install -qq -y "${missing[@]}" || true
fi

mkdir -p ~/sky_workdir
while (($#)); do
    path=${2/#\~/$HOME}
    if ! { mkdir -p "${path%/*}/" && cp -RTP "$1" "$path"; } 2>/dev/null; then
        sudo mkdir -p "${path%/*}/"
        sudo cp -RTP "$1" "$path"
        sudo chown -R "$EUID" "$path"
    fi
    shift 2
done
