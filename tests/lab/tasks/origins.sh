# shellcheck shell=bash
# The origins: nginx with TLS on loopback, and behind it git's own HTTP back end and a registry.

ORIGINS=$LAB_DIR/origins
ORIGIN_ADDRESS=127.77.0.1
ORIGIN_HOSTS=(files.example git.example wheels.example hub.example cdn.example later.example plain.example
    vendor.example models.example misnamed.example)
ORIGIN_SERVERS=$DEV_CACHE/origin-servers
inside=()

# Their packages are only unpacked, as installing them would start servers.
provide_origin_servers() {
    local deb
    install_packages libfcgi0ldbl
    apt-get download -qq -o APT::Sandbox::User=root nginx fcgiwrap
    for deb in *.deb; do dpkg-deb -x "$deb" "$ORIGIN_SERVERS"; done
}

# The same commits in every run.
lab_git() {
    GIT_CONFIG_GLOBAL=/dev/null GIT_AUTHOR_DATE='1000000000 +0000' GIT_COMMITTER_DATE='1000000000 +0000' \
        git -c user.name=Lab -c user.email=lab@example.org -c init.defaultBranch=main "$@"
}

# commit_in REPOSITORY [FILE TEXT]...
commit_in() {
    local folder=$ORIGINS/git/$1.git
    shift
    [[ -d $folder ]] || lab_git init --quiet "$folder"
    while (($#)); do
        echo "$2" >"$folder/$1"
        lab_git -C "$folder" add "$1"
        shift 2
    done
    lab_git -C "$folder" commit --quiet --message More
}

make_repositories() {
    commit_in lab/banner words.txt 'from the submodule'
    commit_in lab/meter meter.py 'UNIT = "from v2"' pyproject.toml '[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[project]
name = "meter"
version = "2"
dependencies = ["iniconfig"]'
    lab_git -C "$ORIGINS/git/lab/meter.git" tag v2
    commit_in lab/meter meter.py 'UNIT = "too new"'

    commit_in lab/tuner .gitmodules $'[submodule "banner"]\npath = banner\nurl = ../banner.git'
    lab_git -C "$ORIGINS/git/lab/tuner.git" update-index --add --cacheinfo \
        "160000,$(git -C "$ORIGINS/git/lab/banner.git" rev-parse HEAD),banner"
    commit_in lab/tuner requirements.txt six setup.py 'import setuptools
setuptools.setup(name="tuner", version="1", py_modules=["tuner"],
    install_requires=["msg" + "pack"], extras_require={"plots": ["tabulate"]})' \
        tuner.py 'import meter, msgpack, six, tabulate, tensors
print("tuned", tensors.BUILD, meter.UNIT, open("tuner/banner/words.txt").read())'
    lab_git -C "$ORIGINS/git/lab/tuner.git" tag stable
    commit_in lab/tuner requirements.txt no-such-package-anywhere
}

make_wheel_index() (
    local wheel=tensors-1.0+cpu-py3-none-any.whl info=tensors-1.0+cpu.dist-info
    mkdir -p "$ORIGINS/site/wheels.example/cpu/tensors/$info" && cd "$_/.." || exit
    echo 'BUILD = "cpu"' >tensors.py
    printf 'Metadata-Version: 2.1\nName: tensors\nVersion: 1.0+cpu\n' >$info/METADATA
    printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >$info/WHEEL
    : >$info/RECORD
    touch --date 2001-01-01 tensors.py $info $info/*
    python3 -m zipfile --create $wheel tensors.py $info
    echo "<a href=\"$wheel\">$wheel</a>" >index.html
)

# As the hub's API documents them: the revision, its tree, and the files.
make_dataset() (
    local commit=1111111111111111111111111111111111111111 name=datasets/lab/ratings
    mkdir -p "$ORIGINS/site/hub.example/"{api/$name/{revision,tree},$name/resolve/$commit/data} && cd "$_/.." || exit
    printf -- '---\nlicense: mit\n---\nRatings\n' >README.md
    printf 'text,stars\nfine,4\n' >data/train-00000-of-00002.csv
    printf 'text,stars\npoor,1\n' >data/train-00001-of-00002.csv
    find . -type f -printf '{"type": "file", "path": "%P", "size": %s}\n' | jq -s . >"$ORIGINS/site/hub.example/api/$name/tree/$commit"
    echo "{\"id\": \"lab/ratings\", \"sha\": \"$commit\"}" >"$ORIGINS/site/hub.example/api/$name/revision/main"
)

# The real Ollama, from conda-forge.
pack_ollama() {
    MAMBA_ROOT_PREFIX=$PWD/mamba "$BUILD_DIR/libexec/sky-airgap/micromamba" create --quiet --yes --prefix "$PWD/ollama" \
        --channel conda-forge 'ollama=*=cpu*'
    tar -cf ollama.tar ollama/bin/ollama ollama/lib
    mv ollama.tar "$ORIGIN_SERVERS/"
}

make_vendor() {
    [[ -e $ORIGIN_SERVERS/ollama.tar ]] || in_scratch pack_ollama
    ln -s "$ORIGIN_SERVERS/ollama.tar" "$ORIGINS/site/cdn.example/"
    cat >"$ORIGINS/site/vendor.example/install.sh" <<'EOF'
set -e
curl -fsSL https://vendor.example/latest/ollama.tar | tar -xC /opt
ln -s /opt/ollama/bin/ollama /usr/local/bin/
apt-get update -qq && apt-get install -qqy hello </dev/null
/home/sky/miniconda3/bin/pip install -q --target /opt/vendor-tools cowsay
EOF
    printf 'version: 0.1\nstorage: {filesystem: {rootdirectory: "%s"}}\nhttp: {addr: "%s:5000"}\n' \
        "$REGISTRY_DIR/content" "$ORIGIN_ADDRESS" >"$ORIGINS/registry.yml"
}

make_origins() {
    local host
    [[ -x $ORIGIN_SERVERS/usr/sbin/nginx ]] || in_scratch provide_origin_servers
    for host in "${ORIGIN_HOSTS[@]}"; do
        mkdir -p "$ORIGINS/site/$host"
        echo "from $host" >"$ORIGINS/site/$host/note.txt"
    done
    make_repositories
    make_wheel_index
    make_dataset
    make_vendor
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj '/CN=lab authority' \
        -keyout "$ORIGINS/authority.key" -out "$ORIGINS/authority.crt" 2>/dev/null
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj '/CN=lab origins' \
        -CA "$ORIGINS/authority.crt" -CAkey "$ORIGINS/authority.key" -addext basicConstraints=CA:FALSE \
        -addext "subjectAltName=$(printf 'DNS:%s\n' "${ORIGIN_HOSTS[@]}" | grep -v misnamed | paste -sd ,)" \
        -keyout "$ORIGINS/server.pem" -out "$ORIGINS/server.pem" 2>/dev/null
    cat "${SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt}" "$ORIGINS/authority.crt" >"$ORIGINS/trusted.crt"
    { cat /etc/hosts && printf '%s\n' "$ORIGIN_ADDRESS ${ORIGIN_HOSTS[*]}" '127.0.0.1 index.example'; } >"$ORIGINS/hosts"
    cat >"$ORIGINS/nginx.conf" <<EOF
daemon off;
user root;
pid nginx.pid;
events {}
http {
    access_log access.log;
    $(printf '%s_temp_path temp; ' client_body proxy fastcgi uwsgi scgi)
    server {
        listen $ORIGIN_ADDRESS:80;
        listen $ORIGIN_ADDRESS:443 ssl;
        ssl_certificate server.pem;
        ssl_certificate_key server.pem;
        types { text/html html; }
        root site/\$host;
        location = /releases/latest/note.txt { return 302 https://cdn.example/note.txt; }
        location = /latest/ollama.tar { return 302 https://cdn.example/ollama.tar; }
        location ^~ /private/ { add_header WWW-Authenticate Basic always; return 401; }
        # Ollama expects a blob on another host.
        location ~ ^/v2/.*/blobs/ { return 307 https://cdn.example/stored\$uri; }
        location /stored/ { proxy_pass http://$ORIGIN_ADDRESS:5000/; proxy_buffering off; }
        location /v2/ { proxy_pass http://$ORIGIN_ADDRESS:5000; }
        location ~ /(info/refs|git-upload-pack)\$ {
            fastcgi_pass unix:$ORIGINS/git.socket;
            fastcgi_param SCRIPT_FILENAME $(git --exec-path)/git-http-backend;
            fastcgi_param GIT_PROJECT_ROOT $ORIGINS/git;
            fastcgi_param GIT_HTTP_EXPORT_ALL 1;
            fastcgi_param PATH_INFO \$uri;
            fastcgi_param QUERY_STRING \$query_string;
            fastcgi_param REQUEST_METHOD \$request_method;
            fastcgi_param CONTENT_TYPE \$content_type;
        }
    }
}
EOF
}

# with_origins COMMAND...: runs it where the origins' names resolve and their authority is trusted.
# All runs through the command in the array `inside`, if the caller has one.
with_origins() {
    local status=0 hosts
    [[ -e $ORIGINS/nginx.conf ]] || make_origins
    rm -f "$ORIGINS/git.socket"
    (
        enter_cgroup origins
        setsid --fork "$ORIGIN_SERVERS/usr/sbin/fcgiwrap" -s "unix:$ORIGINS/git.socket"
        "${inside[@]}" setsid --fork docker-registry serve "$ORIGINS/registry.yml"
        "${inside[@]}" setsid --fork "$ORIGIN_SERVERS/usr/sbin/nginx" -p "$ORIGINS" -c nginx.conf -e stderr
    ) </dev/null >"$ORIGINS/log" 2>&1
    wait_until 10 "${inside[@]}" curl -f --noproxy '*' "$ORIGIN_ADDRESS/v2/" || die "the origins did not start: $(<"$ORIGINS/log")"
    hosts=$(IFS=, && echo "${ORIGIN_HOSTS[*]}")
    # shellcheck disable=SC2016
    "${inside[@]}" unshare --mount sh -c 'mount --bind "$0" /etc/hosts && exec env "$@"' "$ORIGINS/hosts" \
        {SSL_CERT_FILE,GIT_SSL_CAINFO,PIP_CERT,REQUESTS_CA_BUNDLE}="$ORIGINS/trusted.crt" \
        {no_proxy,NO_PROXY}="$hosts,index.example,${no_proxy:-}" HF_ENDPOINT=https://hub.example \
        SKY_AIRGAP_OLLAMA_REGISTRY=https://models.example "$@" || status=$?
    end_cgroup origins
    return "$status"
}
