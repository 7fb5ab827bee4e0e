# shellcheck shell=bash
# The lab's head: this checkout's programs, and the servers that a site may have.

# Only the lab's DNS server knows this name.
LAB_DNS_NAME=storage.lab.example
LAB_DNS_ADDRESS=10.77.0.200
# The password needs escaping in several of the files that it ends up in.
# shellcheck disable=SC2034
LAB_PROXY="http://lab:pass%2Dword@$(address_of 0):3128"

share_programs() {
    [[ -x $BUILD_DIR/bin/sky-airgap ]] || return 0
    mkdir -p "$LAB_SHARE/sky-airgap/bin"
    cp "$BUILD_DIR"/bin/sky-airgap{,-agent} "$LAB_SHARE/sky-airgap/bin/"
    cp -r "$BUILD_DIR/libexec" "$LAB_SHARE/sky-airgap/"
}

equip_head() {
    ssh_as "$LAB_USER" 0 'mkdir -m 700 .ssh && umask 077 && cat >.ssh/id_ed25519' <"$LAB_KEY"
    ssh_as root 0 bash -e >"$LAB_DIR/machines/0/equip.log" 2>&1 <<EOF ||
ln -s /mnt/share/sky-airgap/bin/sky-airgap /usr/local/bin/
echo '$OUTSIDE_ADDRESS upstream.example' >>/etc/hosts
mkdir -p /etc/chrony/conf.d
printf 'local stratum 8\nallow 10.77.0.0/24\n' >/etc/chrony/conf.d/lab.conf
DEBIAN_FRONTEND=noninteractive apt-get install -y -o Dpkg::Options::=--force-confold /var/cache/lab/head/*.deb </dev/null
printf '%s\n' 'Port 3128' 'Listen $(address_of 0)' 'BasicAuth lab pass-word' 'LogLevel Connect' \
    'LogFile "/var/log/lab-proxy.log"' >/etc/lab-proxy.conf
serve() {
    printf '[Service]\nExecStart=%s\nRestart=on-failure\nRestartSec=2\n[Install]\nWantedBy=multi-user.target\n' "\$2" >/etc/systemd/system/\$1.service
    systemctl enable --now \$1
}
serve lab-proxy 'tinyproxy -d -c /etc/lab-proxy.conf'
serve lab-dns 'dnsmasq -k --no-resolv --no-hosts --local=/#/ --bind-interfaces --listen-address=$(address_of 0) --host-record=$LAB_DNS_NAME,$LAB_DNS_ADDRESS --host-record=time.lab.example,$(address_of 0)'
EOF
        die "could not equip the head:"$'\n'"$(tail "$LAB_DIR/machines/0/equip.log")"
}
