# shellcheck shell=bash disable=SC2016
# blade1's PAM stands in for a site where our limits file ends all logins: it holds each, then refuses.

ours=/etc/security/limits.d/90-sky-airgap.conf
know_the_blades
printf '%s\n' "nodes: [$BLADE]" 'settings: {nofile: 8192, fuse: true}' | on 0 'cat >airgap.yaml'
printf '%s\n' '#!/bin/sh' "test -e $ours || exit 0" 'touch /run/held' 'while test -e /run/hold; do sleep 0.1; done' 'exit 1' |
    root_on 1 'cat >/root/gate && chmod +x /root/gate'
must root_on 1 "sed -i '1i account requisite pam_exec.so /root/gate' /etc/pam.d/sshd"
original=$(files_of_blade)

fails 'a setup that locks the operator out fails' 1 'logging in after the changes, which were therefore rolled back' sky node setup
works 'and leaves the blade as it was' '' blade_has "$original"

# strike PROMISE MACHINE COMMAND: while the fresh login is held, with all changes made.
strike() {
    CRASH_POINTS=$((CRASH_POINTS + 1))
    must in_machine 1 sh -c 'rm -f /run/held; touch /run/hold'
    sky node setup >"$LAB_DIR/setup.log" 2>&1 </dev/null &
    wait_until 60 in_machine 1 test -e /run/held || die "the setup did not get that far: $(<"$LAB_DIR/setup.log")"
    must in_machine "$2" sh -c "$3"
    must in_machine 1 rm /run/hold
    wait $! || true
    wait_until 90 in_machine 1 test ! -e /etc/systemd/system/sky-airgap-undo.service || true
    works "$1" '' blade_has "$original"
    works 'and the operator gets in again' '^4096$' on 1 'ulimit -Sn'
}

strike "with the head's process killed, the blade undoes it by itself" 0 'kill -KILL $(pgrep -x sky-airgap)'
strike 'so it does with SSH cut' 1 'kill -KILL $(pgrep -u ops -x "sshd(-session)?")'
strike 'and with the agent killed' 1 'kill -KILL $(pgrep -f "^[^ ]+ session$")'
must root_on 1 'sed -i 1d /etc/pam.d/sshd'
