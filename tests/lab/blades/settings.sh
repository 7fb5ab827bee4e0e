# shellcheck shell=bash disable=SC2016
# Each setting, from a real login and a real service.

configure_fully
must sky node setup
judge 'setup succeeds on all nodes' ended_with 0 'Set up 4 nodes'
works 'a second run changes nothing, and says so' 'Nothing changed' sky node setup
works 'status sees no drift' 'No drift' sky node status

limits="grep 'open files' /proc/self/limits"
for index in 0 1; do
    works "a login on $(name_of $index) has the limit" '16384 +16384' on "$index" "$limits"
    works "a service on $(name_of $index) has the limit" '16384 +16384' in_service "$index" "$limits"
done
works 'sudo keeps the limit' '16384 +16384' on 1 "sudo $limits"
must root_on 1 "systemctl restart user@\$(id -u $LAB_USER)"
works "a user's own service has the limit" '16384 +16384' on 1 "systemd-run --user -q --wait --pipe $limits"
works 'the task limit is lifted, for services and for logins' '^infinity[[:space:]]+infinity$' \
    on 1 'systemctl show -P TasksMax dbus.service user-$(id -u).slice'

for index in 1 2; do
    works "a login on blade$index resolves the name" "$LAB_DNS_ADDRESS" on "$index" "getent hosts $LAB_DNS_NAME"
    works "a service on blade$index resolves the name" "$LAB_DNS_ADDRESS" in_service "$index" "getent hosts $LAB_DNS_NAME"
done
works 'blade2 does so through systemd-resolved' "127.0.0.53.*$HEAD" on 2 'cat /etc/resolv.conf; resolvectl dns'
works 'the nodes know each other by name' "$HEAD +head.*10.77.0.13 +blade3" on 1 'getent -s files hosts head blade3'
soon 'chrony takes its time from the head' "\\^,\\*,$HEAD" on 1 'chronyc -nc sources'
soon 'timesyncd gets answers from the head' "ServerAddress=$HEAD.*PacketCount=[1-9]" on 2 'timedatectl show-timesync'

works 'the runtime has the bundled Python and wheels' '^3\.10' on 1 \
    "$RUNTIME/python -c 'import six, sys; print(sys.version)'"
works "it is on a login shell's PATH" "^$RUNTIME/python\$" on 1 "bash -lc 'command -v python'"
works 'the mirror runs unprivileged' '^Uid:.[1-9].*CapEff:.0+$' \
    root_on 1 'grep -E "^(Uid|CapEff)" /proc/$(systemctl show -P MainPID sky-airgap-mirror)/status'
works "the head's mirror listens on loopback and the private address only" "^$HEAD:7480 127.0.0.1:7480\$" \
    on 0 "ss -Hltn 'sport = 7480' | awk '{print \$4}' | sort | xargs"
fails "nothing answers on the head's production address" 7 '' \
    in_namespace "$LAB_OUTSIDE" curl -s --noproxy '*' "$HEAD_PRODUCTION_ADDRESS:7480/healthz"
works "a blade's mirror answers its neighbours" '^ok ' on 2 'curl -fsS blade1:7480/healthz'
works 'the head keeps its own clients and resolver' '^$' root_on 0 \
    'grep -rls sky-airgap /etc/{apt,conda,uv,pip.conf,resolv.conf,hosts,environment,chrony}; true'

must root_on 1 'echo "* - nofile 2048" >/etc/security/limits.d/90-sky-airgap.conf; systemctl stop sky-airgap-mirror'
fails 'status shows a changed file and a stopped mirror as drift' 1 \
    'To change on 10.77.0.11:.*limits.d/90-sky-airgap.conf.*start the mirror' sky node status
works 'setup mends just that' 'blade1 +2 changes made.*Set up 1 node\.' sky node setup
must root_on 1 "echo '$LAB_USER - nofile 5000' >/etc/security/limits.d/99-theirs.conf"
fails "a limit that the operator's own file overrules is reported" 1 'a login as ops gets an open-file limit of 5000' \
    sky node setup
must root_on 1 'rm /etc/security/limits.d/99-theirs.conf'
