# shellcheck shell=bash disable=SC2016
# Ten clients against `serve --ca-out`, on a network with nothing else.

CLIENT_TOOLS=$DEV_CACHE/https-clients
[[ -x $CLIENT_TOOLS/bin/node ]] || MAMBA_ROOT_PREFIX=$DEV_CACHE/mamba must "$BUILD_DIR/libexec/sky-airgap/micromamba" create --quiet --yes \
    --prefix "$CLIENT_TOOLS" --channel conda-forge python=3.13 pip requests httpx 'nodejs>=24' go-nocgo
open_task_lab
work=$LAB_DIR/clients
rm -rf "$work" && mkdir "$work"
cat >"$work/airgap.yaml" <<EOF
mirror_https: true
cache_dir: cache
bundle:
  files: [https://files.example/note.txt]
  git: [https://git.example/lab/banner.git]
  pip: [--extra-index-url https://wheels.example/cpu, tensors]
EOF
must with_origins "$BUILD_DIR/bin/sky-airgap" bundle -f "$work/airgap.yaml"
cat >"$work/get.go" <<'EOF'
package main

import ("io"; "net/http"; "os")

func main() {
    reply, err := http.Get(os.Args[1])
    if err != nil { panic(err) }
    io.Copy(os.Stdout, reply.Body)
}
EOF
must in_namespace "$LAB_OUTSIDE" env -i HOME="$work" CGO_ENABLED=0 "$CLIENT_TOOLS/bin/go" build -o "$work/get" "$work/get.go"

# The relay passes each connection to 443 into a tunnel for files.example, whatever name the client means.
(
    enter_cgroup clients
    in_namespace "$LAB_OUTSIDE" setsid --fork "$BUILD_DIR/bin/sky-airgap" serve "$work/airgap.bundle" --ca-out "$work/mirror.crt"
    in_namespace "$LAB_OUTSIDE" setsid --fork socat TCP-LISTEN:443,fork,reuseaddr PROXY:127.0.0.1:files.example:443,proxyport=7480
) </dev/null >"$work/serve.log" 2>&1
wait_until 20 grep -q Serving "$work/serve.log" || die "the mirror did not start: $(<"$work/serve.log")"
echo '127.0.0.1 outside.example' >"$work/hosts"

# client NAME FILES_HOST GIT_HOST WHEELS_HOST [VARIABLE=VALUE]
client() {
    local url=https://$2/note.txt index=https://$4/cpu script
    case $1 in
        curl) script="curl -fsS $url" ;;
        wget) script="wget -nv -O- --tries 1 --ca-certificate mirror.crt $url" ;;
        git) script="git clone -q https://$3/lab/banner.git got && cat got/words.txt" ;;
        urllib) script="python -c 'import urllib.request as u; print(u.urlopen(\"$url\").read())'" ;;
        Go) script="./get $url" ;;
        pip) script="pip install -q --retries 0 --target got -i $index tensors -vv && echo from \$(cd got && ls tensors.py)" ;;
        requests | httpx) script="python -c 'import $1; print($1.get(\"$url\").text)'" ;;
        uv) script="UV_HTTP_RETRIES=0 $BUILD_DIR/libexec/sky-airgap/uv pip install -q --no-cache --no-config --target got -i $index tensors && echo from \$(ls got)" ;;
        Node) script="node -e 'fetch(\"$url\").then(reply => reply.text()).then(console.log)'" ;;
    esac
    in_namespace "$LAB_OUTSIDE" unshare --mount env -i -C "$work" HOME="$work" PATH="$CLIENT_TOOLS/bin:/usr/bin" \
        {SSL_CERT_FILE,CURL_CA_BUNDLE,REQUESTS_CA_BUNDLE,GIT_SSL_CAINFO,NODE_EXTRA_CA_CERTS}="$work/mirror.crt" \
        PIP_CONFIG_FILE=/dev/null PIP_DISABLE_PIP_VERSION_CHECK=1 NODE_USE_ENV_PROXY=1 "${@:5}" \
        sh -c "mount --bind hosts /etc/hosts && rm -rf got && $script"
}
refuses_name() { ((STATUS != 0)) && [[ ${OUTPUT,,} == *cert*outside.example* || ${OUTPUT,,} == *outside.example*cert* ]]; }

for name in curl wget git urllib Go pip requests httpx uv Node; do
    works "$name fetches a bundled URL" 'from (files.example|the submodule|tensors)' \
        client "$name" files.example git.example wheels.example https_proxy=http://127.0.0.1:7480
    capture client "$name" outside.example outside.example outside.example
    judge "$name does not accept the mirror for another name" refuses_name
done
end_cgroup clients
