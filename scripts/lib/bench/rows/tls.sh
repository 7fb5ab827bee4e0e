# shellcheck shell=bash

TLS_FILES=8 TLS_FILE_MIB=32 TLS_ROUNDS=16

# fetch_over_tls SERIES CURL_OPTION...: wrk cannot CONNECT, so the client is one curl on each core.
fetch_over_tls() {
    local started=$EPOCHREALTIME round
    seq "$(nproc)" | xargs -P 0 -I {} curl --fail --no-progress-meter --http1.1 --parallel --parallel-max 8 --config urls "${@:2}" ||
        die "a download over TLS failed"
    round=$(($(nproc) * TLS_FILES * TLS_FILE_MIB << 20))
    record "$1" "$(jq -n "$round * $TLS_ROUNDS / $(seconds_since "$started") | floor")"
}

row_tls() {
    local run number port nginx_pid origin
    provide_nginx
    port=$(free_port)
    origin=https://localhost:$port
    mkdir site
    for number in $(seq "$TLS_FILES"); do head -c "${TLS_FILE_MIB}M" /dev/urandom >"site/$number"; done
    must openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
        -addext subjectAltName=DNS:localhost -keyout nginx.pem -out nginx.pem
    start_nginx "$port" ssl
    printf 'mirror_https: true\ncache_dir: cache\nbundle: {files: [%s]}\n' "$(seq -s , -f "'$origin/%g'" "$TLS_FILES")" >airgap.yaml
    must env SSL_CERT_FILE="$PWD/nginx.pem" no_proxy=localhost "$SKY" bundle
    serve_bundle airgap.bundle --ca-out mirror.crt
    local ours=(--noproxy '' --proxy "$SERVER_URL" --cacert mirror.crt)
    for number in $(seq "$TLS_FILES"); do
        curl -fsS "${ours[@]}" "$origin/$number" | cmp - "site/$number" || die "the mirror has other bytes than were bundled"
    done
    for ((run = 0; run < TLS_ROUNDS; run++)); do
        seq -f "url = $origin/%g"$'\n'"output = /dev/null" "$TLS_FILES"
    done >urls
    sync --file-system .
    for ((run = 1; run <= RUNS; run++)); do
        fetch_over_tls nginx --noproxy '*' --cacert nginx.pem
        fetch_over_tls mirror "${ours[@]}"
    done
    stop "$nginx_pid"
    stop "$SERVER"
    judge 'large files' MB/s mirror nginx nginx --at-least 0.8
}
