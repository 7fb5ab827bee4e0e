# shellcheck shell=bash
# What we are measured beside.

# Sets PYTHON_PEERS to a folder with pip and ansible-playbook.
provide_python_peers() {
    local folder=$BENCH_CACHE/python-peers
    PYTHON_PEERS=$folder/bin
    [[ ! -x $PYTHON_PEERS/ansible-playbook ]] || return 0
    say "installing pip and ansible-core (once)"
    must python3 -m venv "$folder"
    must "$PYTHON_PEERS/pip" install --upgrade pip 'ansible-core==2.19.*'
}

# Sets NGINX. Its package is only unpacked, as installing it would start a server.
provide_nginx() {
    NGINX=$BENCH_CACHE/nginx/usr/sbin/nginx
    [[ ! -x $NGINX ]] || return 0
    must apt-get update
    must apt-get download -o APT::Sandbox::User=root nginx
    dpkg-deb -x nginx_*.deb "$BENCH_CACHE/nginx"
}

# start_nginx PORT [ssl]: serves the folder "site", and sets nginx_pid. TLS takes its key from nginx.pem.
start_nginx() {
    cat >nginx.conf <<TEXT
daemon off;
user root;
worker_processes $(nproc);
pid nginx.pid;
events { worker_connections 1024; }
http {
    access_log off;
    sendfile on;
    tcp_nopush on;
    keepalive_requests 100000000;
    open_file_cache max=1000;
    $(printf '%s_temp_path temp; ' client_body proxy fastcgi uwsgi scgi)
    ${2:+ssl_protocols TLSv1.3; ssl_certificate nginx.pem; ssl_certificate_key nginx.pem;}
    server { listen 127.0.0.1:$1 ${2:-} reuseport; root site; }
}
TEXT
    "$NGINX" -p "$PWD" -c nginx.conf -e stderr 2>nginx.log &
    # shellcheck disable=SC2034
    nginx_pid=$!
    wait_until 10 curl -s --noproxy '*' "127.0.0.1:$1" || die "nginx did not start: $(<nginx.log)"
}

# OpenSSH's default key exchange and cipher cost several times the processor time of these.
write_ssh_config() {
    cat >ssh_config <<TEXT
User $LAB_USER
IdentityFile $LAB_KEY
IdentitiesOnly yes
UserKnownHostsFile $LAB_DIR/known_hosts
BatchMode yes
KexAlgorithms curve25519-sha256
Ciphers aes128-gcm@openssh.com
TEXT
}

# to_each_blade COMMAND...: runs it on the head for all at once, with the address in place of {}.
to_each_blade() { addresses_of "${RACK[@]}" | "${ON_HEAD[@]}" xargs -P 0 -I {} "$@"; }

# plain_copy SERIES FILE: one bare TCP stream from the head to blade1's disk.
plain_copy() {
    local port=7000 sender
    "${ON_HEAD[@]}" socat -u -b 262144 "OPEN:$2" "TCP-LISTEN:$port,reuseaddr" &
    sender=$!
    wait_until 10 head_listens_on "$port" || die "socat did not start"
    timed "$1" in_machine 1 bash -c "cat </dev/tcp/$(address_of 0)/$port >/var/tmp/copy"
    wait "$sender"
    [[ $(in_machine 1 sh -c 'openssl dgst -sha256 -r </var/tmp/copy && rm /var/tmp/copy') == \
        "$(openssl dgst -sha256 -r <"$2")" ]] || die "the plain copy delivered other bytes than were sent"
}

head_listens_on() { [[ -n $("${ON_HEAD[@]}" ss -Hltn "sport = $1") ]]; }

# parallel_rsync SERIES: the folder "wheels" to all of a rack that has rsync.
parallel_rsync() {
    write_ssh_config
    timed_on_rack "$1" to_each_blade rsync -a --whole-file -e 'ssh -F ssh_config' wheels/ '{}:/var/tmp/wheels'
    each_at_once take_rsynced_from "${RACK[@]}"
}

take_rsynced_from() {
    require_files /var/tmp/wheels "$1"
    in_machine "$1" rm -r /var/tmp/wheels
}
