# shellcheck shell=bash disable=SC2016
# ~/.ssh/config.

ssh_config() { printf '%s\n' "$@" | on 0 'umask 077 && cat >.ssh/config'; }

know_the_blades
another_sshd 2201 -o 'AuthorizedKeysFile=.ssh/other_keys'
must on 0 "ssh-keygen -q -t ed25519 -N '' -f 'other key' && ssh $BLADE 'mkdir -p .ssh && cat >.ssh/other_keys' <'other key.pub'"

ssh_config 'Host gpu' "HostName $BLADE"
logs_in 'an alias' gpu ''
ssh_config 'Host gpu* !gpu9' "HostName $BLADE" 'Port 2201' 'IdentityFile "~/other key"'
logs_in 'a wildcard, with a port and a key whose name has a space' gpu1 ''
must on 0 'mv .ssh/config .ssh/rack'
ssh_config 'Include rack'
logs_in 'Include' gpu1 ''
ssh_config 'Host *' 'User guest'
is_refused "the configuration's user is taken" 'guest cannot become root' "$BLADE" ''
logs_in 'but airgap.yaml comes first' "$BLADE" "user: $LAB_USER"
logs_in 'ssh.config names another file' "$BLADE" 'config: /dev/null'
ssh_config 'Hots gpu'
is_refused 'a fault in it is named with its line' 'line 1: Bad configuration option' "$BLADE" ''

must on 0 "ssh-keyscan -t ed25519 $BLADE | cut -d' ' -f2- >listed && ssh-keygen -k -f krl listed && ssh-keygen -k -f other_krl 'other key.pub'"
for file in listed krl; do
    ssh_config "RevokedHostKeys $file"
    is_refused "RevokedHostKeys, as a file named $file" "is revoked in $file" "$BLADE" ''
done
ssh_config 'RevokedHostKeys other_krl'
logs_in 'RevokedHostKeys that lacks this key' "$BLADE" ''

# This sshd takes only what comes from blade2.
another_sshd 2202 -o "AllowUsers=*@$(address_of 2)"
ssh_config 'Host jump' "HostName $(address_of 2)" 'Host gpu' "HostName $BLADE" 'Port 2202' 'ProxyJump jump' \
    'Host twice' "HostName $BLADE" 'Port 2202' "ProxyJump $BLADE,jump" \
    'Host piped' "HostName $BLADE" 'Port 2202' 'ProxyCommand ssh -W %h:%p jump' \
    'Host lost' "HostName $BLADE" "ProxyJump $(address_of 2):9"
is_refused 'with no jump, that sshd refuses' 'login-refused' "$BLADE" 'port: 2202'
logs_in 'ProxyJump' gpu ''
logs_in 'two jumps' twice ''
logs_in 'ProxyCommand' piped ''
is_refused 'a jump host that is down is named' 'ProxyJump.*10.77.0.12 port 9' lost ''
must on 0 'rm .ssh/config'
