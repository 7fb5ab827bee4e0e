# shellcheck shell=bash disable=SC2016
# Other users, settings that are turned off again, and mistakes in the list of nodes.

new_blade
install_set systemd
must root_on 1 'systemctl start systemd-resolved systemd-timesyncd'
configure "settings: {nofile: 16384, dns: [$HEAD], ntp: [time.lab.example], proxy: '$LAB_PROXY'}"
must root_on 1 "systemd-run --uid $LAB_USER --unit holder flock / flock /var/lib sleep 600"
soon 'a user holds locks on / and /var/lib' '' root_on 1 '! flock --nonblock /var/lib true'
works 'that does not block a setup' 'Set up 1 node' at_site node setup
fails "nor can a user take the setup's own lock" 66 'Permission denied' on 1 'flock --shared /run/.sky-airgap.lock true'

configure 'settings: {nofile: 16384}'
works 'a setting that is left out is left alone' 'Nothing changed' at_site node setup
configure 'settings: {nofile: 16384, proxy: false}'
must at_site node setup
works 'proxy: false takes it from logins' '^none$' on 1 'echo ${http_proxy:-none}'
fails 'and from services' 1 '^$' in_service 1 'printenv http_proxy'
works 'and leaves DNS' "$LAB_DNS_ADDRESS" on 1 "getent hosts $LAB_DNS_NAME"
configure 'settings: {nofile: false, dns: [], ntp: [], hosts: false}'
must at_site node setup
fails 'dns: [] takes the server from resolved' 2 '' on 1 "getent hosts $LAB_DNS_NAME"
works 'nofile: false gives services the old limit' '^4096$' in_service 1 "sh -c 'ulimit -Sn'"
works 'no line of ours is left' '^$' root_on 1 '! grep -rl --exclude-dir=sky-airgap sky-airgap /etc'
works 'that is no drift' 'No drift' at_site node status
works 'rollback first says which setup it undoes' "Undoing the setup of 20[0-9-]+ [0-9:]+ UTC on $BLADE" at_site node rollback
works 'and brings the settings back' "$LAB_DNS_ADDRESS" on 1 "getent hosts $LAB_DNS_NAME"

NODES="$BLADE, 10.77.0.99" configure 'settings: {nofile: 16384}'
fails 'with a node off, nothing is rolled back' 1 'nothing was rolled back.*10.77.0.99.*--limit' at_site node rollback
put 0 /etc/hosts "$(on 0 'cat /etc/hosts')" "$BLADE twin"
NODES="$BLADE, twin" configure 'settings: {nofile: 16384}'
fails 'one blade under two names is named' 2 "these are one machine: $BLADE and twin" at_site node setup --accept-new

# The limit counts all of a user's threads, so this user has no others.
must root_on 0 "useradd --create-home few && echo 'nodes: [{host: \"127.0.0.[1-9]\", port: 9}]' >/home/few/airgap.yaml"
fails 'a head that cannot start a thread for each node says so' 1 'cannot start a thread.*ulimit -u' \
    root_on 0 'cd /home/few && timeout 60 runuser -u few -- prlimit --nproc=5 sky-airgap node status'
