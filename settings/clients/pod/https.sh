# shellcheck shell=bash
# https.sh STATE_FOLDER: start.sh reads this in each bash of a pod. It makes the node's mirror the
# pod's HTTPS proxy, and has clients trust it.
sky_airgap_https() {
    local pod=/etc/sky-airgap/pod name
    # The folder changes when a setup brings new origins.
    if [[ $pod -nt $1/trusted ]]; then
        BASH_ENV='' "$BASH" $pod/trust.sh "$1" </dev/null >/dev/null || true
    fi
    [[ :$PATH: == *:$pod/bin:* ]] || export PATH=$PATH:$pod/bin
    # Only once, so that a task's own values last in the scripts that it calls.
    [[ ${SKY_AIRGAP_HTTPS:-} != "$1" ]] || return 0
    export SKY_AIRGAP_HTTPS=$1
    # shellcheck disable=SC2034
    local node mirror direct_hosts plain_hosts theirs=${no_proxy:-${NO_PROXY:-}}
    # shellcheck source=/dev/null
    . $pod/https.conf
    export {https_proxy,HTTPS_PROXY}="${SKY_AIRGAP_MIRROR:-$mirror}" NODE_USE_ENV_PROXY=1
    # load_dataset would report to a host outside the bundle, and uv would ask one for a newer commit.
    export HF_UPDATE_DOWNLOAD_COUNTS=0 UV_NO_GITHUB_FAST_PATH=1
    # Ray reports even that its reports are off, and Ollama asks its cloud for a list of models.
    export RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/ OLLAMA_NO_CLOUD=${OLLAMA_NO_CLOUD:-1}
    export {no_proxy,NO_PROXY}="${KUBERNETES_SERVICE_HOST:+$KUBERNETES_SERVICE_HOST,}$direct_hosts${theirs:+,$theirs}"
    for name in SSL_CERT_FILE REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS MAMBA_SSL_VERIFY; do
        export "$name=$1/ca-certificates.crt"
    done
    # uv would let this name of its index win over a task's --index-url. The other name stays.
    [[ ${UV_DEFAULT_INDEX:-} != "${UV_INDEX_URL:-}" ]] || unset UV_DEFAULT_INDEX
}
sky_airgap_https "$1"
unset -f sky_airgap_https
