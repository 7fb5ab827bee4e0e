# shellcheck shell=bash

# Writes the lists "large" and "small" of hashes and paths, and gives nginx those files.
lay_out_routes() {
    local hash path
    mkdir unpacked
    tar -C unpacked -xf airgap.bundle
    jq -r '.routes[] | select(.blob.size >= 1048576) | "\(.blob.sha256) \(.path)"' unpacked/manifest.json >large
    jq -r '.routes[] | select((.path | test("^/pypi/simple/.")) and (.media_type | startswith("text/html")))
        | "\(.blob.sha256) \(.path)"' unpacked/manifest.json >small
    # nginx is asked for a page's file by name, which spares it the search for an index file.
    sed 's|/$|/index.html|' small >small-nginx
    cp large large-nginx
    while read -r hash path; do
        mkdir -p "site${path%/*}"
        ln "unpacked/blobs/sha256/$hash" "site$path"
    done < <(cat large-nginx small-nginx)
}

# require_served URL LIST
require_served() {
    local hash path
    [[ -s $2 ]] || die "the bundle has nothing for the list '$2'"
    while read -r hash path; do
        [[ $(curl -fsS --noproxy '*' "$1$path" | openssl dgst -sha256 -r) == "$hash "* ]] ||
            die "$1$path has other bytes than were bundled"
    done <"$2"
}

# load URL LIST: records a series with the list's name, and leaves the errors' count in FAILURES.
load() {
    local bytes_per_second requests_per_second
    must wrk --threads "$(nproc)" --connections 64 --duration "$MIRROR_SECONDS" --timeout 60 \
        --script "$BENCH_LIB/load.lua" "$1" -- "$2"
    read -r bytes_per_second requests_per_second FAILURES < <(tail -n 1 output)
    if [[ $2 == large* ]]; then record "$2" "$bytes_per_second"; else record "$2" "$requests_per_second"; fi
}

row_mirror() {
    local run list port nginx_pid
    local -A errors=([large]=0 [small]=0)
    provide_nginx
    lay_wheels "$WHEELS_MIB"
    bundle_wheels
    lay_out_routes
    serve_bundle airgap.bundle
    port=$(free_port)
    start_nginx "$port"
    sync --file-system .
    for list in large small; do
        require_served "$SERVER_URL" "$list"
        require_served "http://127.0.0.1:$port" "$list-nginx"
        for ((run = 1; run <= RUNS; run++)); do
            load "http://127.0.0.1:$port" "$list-nginx"
            ((FAILURES == 0)) || die "$FAILURES requests to nginx failed: $(tail nginx.log)"
            load "$SERVER_URL" "$list"
            errors[$list]=$((${errors[$list]} + FAILURES))
        done
    done
    stop "$nginx_pid"
    stop "$SERVER"
    judge 'large files' MB/s large nginx large-nginx --at-least 0.9 --errors "${errors[large]}"
    judge 'index pages' req/s small nginx small-nginx --at-least 0.6 --errors "${errors[small]}"
}
