# shellcheck shell=bash
# trust.sh STATE_FOLDER: has a pod trust its node's authorities. It runs at the pod's start, and
# after each setup that changes them. See https.sh.
shopt -s nullglob
state=$1
pod=/etc/sky-airgap/pod
system=/etc/ssl/certs/ca-certificates.crt
authorities=("$pod"/authority-*.crt)
node='' plain_hosts=''
# shellcheck source=/dev/null
. $pod/https.conf

# wget reads only the system's file, sudo drops variables, and plain origins need a name.
change_system() {
    local file host
    mkdir -p ${system%/*} /usr/local/share/ca-certificates /etc/sudoers.d
    for file in "${authorities[@]}"; do
        # The copy outlasts update-ca-certificates, which writes the system's file anew.
        cp "$file" "/usr/local/share/ca-certificates/sky-airgap-${file##*/}"
        grep -qsxF -e "$(sed -n 2p "$file")" $system || cat "$file" >>$system
    done
    for host in $plain_hosts; do
        grep -qxF "$node $host" /etc/hosts || echo "$node $host" >>/etc/hosts
    done
    [[ ! -e /etc/sudoers.d/sky-airgap ]] || return 0
    # sudo ignores a name with a dot, so it never reads half a file.
    file=/etc/sudoers.d/sky-airgap.$$
    printf 'Defaults env_keep += "%s"\n' https_proxy HTTPS_PROXY no_proxy NO_PROXY NODE_USE_ENV_PROXY \
        SSL_CERT_FILE {REQUESTS,CURL}_CA_BUNDLE GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS MAMBA_SSL_VERIFY \
        {PIP,UV}_INDEX_URL PIP_TRUSTED_HOST CONDARC HF_ENDPOINT SKY_AIRGAP_MIRROR \
        HF_UPDATE_DOWNLOAD_COUNTS UV_NO_GITHUB_FAST_PATH >$file
    chmod 440 $file && mv $file /etc/sudoers.d/sky-airgap
}

if [[ ${2:-} == as-root ]]; then
    set -e
    change_system
    exit
fi

# Its time is taken first, so that a setup in the meantime is noticed.
touch --reference $pod "$state/trusted.$$" 2>/dev/null || exit 0
if [[ ! -e $state/image-roots.crt ]]; then
    # What the image trusts stays trusted.
    for file in $system /etc/pki/tls/certs/ca-bundle.crt ~/miniconda3/ssl/cacert.pem "${SSL_CERT_FILE:-}" "${REQUESTS_CA_BUNDLE:-}"; do
        [[ ! -f $file ]] || { cat "$file" && echo; }
    done >"$state/roots.$$"
    mv "$state/roots.$$" "$state/image-roots.crt"
    # A controller's SkyPilot asks the internet for its latest release, unless this file is fresh.
    (mkdir -p ~/.sky && echo '{"release_version": null, "cached_at": 1e12}' >~/.sky/version_cache.json) 2>/dev/null
    # A login shell sets PATH anew.
    line="[[ :\$PATH: == *:$pod/bin:* ]] || PATH=\$PATH:$pod/bin"
    grep -qsxF "$line" ~/.bashrc || printf '\n%s\n' "$line" 2>/dev/null >>~/.bashrc
fi
cat "$state/image-roots.crt" "${authorities[@]}" >"$state/bundle.$$"
mv "$state/bundle.$$" "$state/ca-certificates.crt"

as_root=(sudo -n)
((EUID != 0)) || as_root=()
"${as_root[@]}" "$BASH" "$0" "$state" as-root 2>>"$state/log" ||
    echo "sky-airgap could not become root in this pod, so wget, sudo and http:// URLs will not find the mirror; see $state/log" >&2
mv "$state/trusted.$$" "$state/trusted"
