# shellcheck shell=bash disable=SC2016
# Back to the start.

# blade1 has had two repairs since its first setup. Undoing one brings its fault back.
works 'rollback undoes the last setup, only where that changed anything' 'blade1 +rolled back.*Rolled back 1 node' \
    sky node rollback
must root_on 1 'test ! -e /etc/fuse.conf'
must sky node rollback --limit 10.77.0.11
fails 'a file that was edited since is not overwritten' 1 'edited-since.*limits.d/90-sky-airgap.conf' \
    sky node rollback --limit 10.77.0.11
must root_on 1 'rm /etc/security/limits.d/90-sky-airgap.conf'

works 'rollback succeeds on all nodes' 'Rolled back 4 nodes' sky node rollback
works 'every file is as it was, with its mode and owner' '' is_pristine 0 1 2 3
works 'a login has the old limit' '^4096$' on 1 'ulimit -Sn'
works 'a service has the old limit' '^4096$' in_service 1 "sh -c 'ulimit -Sn'"
fails 'the mirror is gone' 7 '' on 1 "curl -s $MIRROR/healthz"
fails 'resolved has forgotten the server' 2 '' on 2 "getent hosts $LAB_DNS_NAME"
works "apt's lists of the mirror are gone" '^$' root_on 1 'find /var/lib/apt/lists -name "127.*"'
works 'there is nothing more to roll back' 'nothing to roll back\.$' sky node rollback

# The agent is killed while it builds the runtime, after it has changed the files.
ssh_as root 1 -n 'timeout 120 sh -c "until test -e /opt/sky-airgap/runtimes/*.build; do sleep 0.05; done" &&
    kill -KILL $(pgrep -u root -x sky-airgap-agen)' &
fails 'an agent that is killed is reported' 1 'agent-failed' sky node setup --limit 10.77.0.11
wait $!
must root_on 1 'timeout 120 sh -c "while pgrep -x micromamba; do sleep 0.2; done"'
fails 'status shows the run that was cut short' 1 'a run was cut short' sky node status --limit 10.77.0.11
works 'the next setup converges' 'undone first.*Set up 1 node' sky node setup --limit 10.77.0.11
must sky node rollback --limit 10.77.0.11
works 'and its rollback still restores the original' '' is_pristine 1
