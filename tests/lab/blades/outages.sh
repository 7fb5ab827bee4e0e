# shellcheck shell=bash
# Reboots, power cuts and dead machines.

booted_at() { root_on 1 "systemctl show -P InvocationID ssh.service"; }
has_rebooted() { [[ $(booted_at) =~ ^[0-9a-f]+$ && $(booted_at) != "$1" ]]; }

before=$(booted_at)
must "$REPO/scripts/lab" off head
capture root_on 1 'systemctl reboot'
wait_until 90 has_rebooted "$before" || die "blade1 did not come back from its reboot"
await_boot 1
soon 'after a reboot, with the head off, the mirror is back' '^ok ' on 1 "curl -fsS $MIRROR/healthz"
works 'pip installs from it' 'Successfully installed six' on 1 "$RUNTIME/pip install --no-cache-dir --target rebooted six"
works 'a login has the limit' '^16384$' on 1 'ulimit -Sn'
works 'a service has the limit' '^16384$' in_service 1 "sh -c 'ulimit -Sn'"
must "$REPO/scripts/lab" on head
works 'DNS is still set' "$LAB_DNS_ADDRESS" on 1 "getent hosts $LAB_DNS_NAME"

must "$REPO/scripts/lab" off blade3
fails 'a dead blade is named, and the others keep it in their files' 1 \
    'blade1 +nothing to change.*1 of 4 nodes failed: 10.77.0.13' sky node setup
must root_on 1 'rm /etc/fuse.conf'
fails 'it does not stop the others' 1 'blade1 +1 change made' sky node setup
must "$REPO/scripts/lab" on blade3
works 'after a power cut, a blade is as it was set up' 'No drift' sky node status
