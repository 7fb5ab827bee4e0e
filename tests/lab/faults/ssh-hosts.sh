# shellcheck shell=bash disable=SC2016,SC2034
# Host keys, and servers as they are configured, overloaded or stuck.

# It takes half a minute to give up, which the other checks fill.
must root_on 0 "systemd-run --unit silent python3 -c 'import socket, time; s = socket.create_server((\"127.0.0.1\", 2299)); time.sleep(600)'"
wait_until 20 on 0 ': </dev/tcp/127.0.0.1/2299'
on 0 "echo 'nodes: [{host: 127.0.0.1, port: 2299}]' >silent.yaml; sky-airgap node setup -f silent.yaml" \
    >"$LAB_DIR/silent.log" 2>&1 </dev/null &
silent=$!

know_the_blades
must on 0 'ssh-keygen -q -H -f .ssh/known_hosts && ! grep 10.77 .ssh/known_hosts'
logs_in 'a hashed known_hosts' "$BLADE" ''
must on 0 "ssh-keyscan $BLADE | sed 's/^/@revoked /' | cat .ssh/known_hosts - >revoked"
is_refused 'a revoked host key' 'host-key-changed.*is revoked' "$BLADE" 'known_hosts: revoked'
must on 0 "ssh-keyscan $(address_of 2) | sed 's/^[^ ]*/$BLADE/' >changed"
is_refused 'a changed host key' 'host-key-changed.*changed:1' "$BLADE" 'known_hosts: changed'

must root_on 1 "for type in rsa ecdsa; do ssh-keygen -q -t \$type -N '' -f /root/\$type; done"
another_sshd 2205 -h /etc/ssh/ssh_host_ed25519_key -h /root/rsa -h /root/ecdsa
for type in rsa ecdsa; do
    must on 0 "ssh-keyscan -t $type -p 2205 $BLADE >only"
    logs_in "of three host keys, only the $type one is known" "$BLADE" 'port: 2205, known_hosts: only'
done

must root_on 1 "seq 500 | sed 's/^/Authorised use only {/' >/root/banner && grep -v Subsystem /etc/ssh/sshd_config >/root/no_sftp"
another_sshd 2206 -o Banner=/root/banner
logs_in 'a long banner' "$BLADE" 'port: 2206'
must root_on 1 'seq 20000 >/root/banner'
is_refused 'one that no SSH packet should hold' 'banner over 32 KiB' "$BLADE" 'port: 2206'
another_sshd 2209 -o AuthenticationMethods=publickey,password
is_refused 'a second factor' 'as with a second factor' "$BLADE" 'port: 2209'
another_sshd 2207 -f /root/no_sftp -o DisableForwarding=yes -o PermitTTY=no
logs_in 'no SFTP, forwarding or terminal' "$BLADE" 'port: 2207'
must root_on 1 'mount -t tmpfs -o noexec tmpfs /tmp'
logs_in '/tmp is noexec' "$BLADE" ''
must root_on 1 'umount /tmp'

# A stranger holds the only place for two seconds.
another_sshd 2208 -o MaxStartups=1
logs_in 'MaxStartups drops the first tries' "$BLADE" 'port: 2208' \
    "exec 3<>/dev/tcp/$BLADE/2208; read -r <&3; sleep 2 >/dev/null 2>&1 & exec 3<&-;"
works 'which that sshd confirms' 'MaxStartups' root_on 1 'journalctl -t sshd | grep MaxStartups'

if in_network_of 0 ip address add fd77::10/64 dev eth0 nodad; then
    in_network_of 1 ip address add fd77::11/64 dev eth0 nodad
    must on 0 'ssh-keyscan fd77::11 >>.ssh/known_hosts'
    logs_in 'IPv6' '"fd77::11"' ''
else
    skip 'IPv6' 'this kernel has none'
fi

wait "$silent" && STATUS=0 || STATUS=$?
OUTPUT=$(<"$LAB_DIR/silent.log") SSH_SETUPS=$((SSH_SETUPS + 1))
judge 'a host that accepts and then hangs' ended_with 1 'unreachable.*was silent for 30 s'
