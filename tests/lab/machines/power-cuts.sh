# shellcheck shell=bash disable=SC2016
# The blade's process is killed, so all that it has not flushed is lost. POWER_CUT_SEED picks the moments.

needs no_cluster
STATE=/var/lib/sky-airgap
RANDOM=${POWER_CUT_SEED:-1}
mkdir -p "$LAB_SHARE/small/data"
for number in 1 2 3 4 5 6; do head -c 8M /dev/urandom >"$LAB_SHARE/small/data/$number"; done
{ target_section && cat; } >"$LAB_SHARE/small/airgap.yaml" <<EOF
bundle: {files: [data], pip: [six]}
install: {apt: [jq]}
head: $HEAD
nodes: [$BLADE]
settings: {nofile: 1048576, dns: [$HEAD], ntp: [time.lab.example], proxy: "$LAB_PROXY"}
EOF
must "$BUILD_DIR/bin/sky-airgap" bundle -f "$LAB_SHARE/small/airgap.yaml"
small() { sky "$@" -f /mnt/share/small/airgap.yaml; }
make_bare() {
    must small node remove --yes
    must root_on 1 'dpkg --purge jq libjq1 libonig5 && sync'
}
cut_power() {
    must "$REPO/scripts/lab" off blade1
    must root_on 0 'pkill -KILL -u ops -x sky-airgap || true'
    wait "$setup" || true
    must "$REPO/scripts/lab" on blade1
}
# Each file is as it was before the setup, or as it is after it.
has_only_whole_files() { ! grep -vxF -f <(printf '%s\n' "$bare" "$whole") <(tree_of 1); }

reboot_machine 1
bare=$(tree_of 1)
must small node setup --accept-new
whole=$(tree_of 1)
make_bare

# Each moment is a seeded delay after a step has begun: the copy, the files, the services, the debs.
for step in "$STATE/blobs/incoming" "$STATE/journal/pending.json" /etc/sky-airgap/mirror.json /usr/bin/jq; do
    delay=0.$((RANDOM % 10))
    ssh_as root 1 -n "timeout 300 sh -c 'until test -e $step; do sleep 0.02; done'" &
    watcher=$!
    small node setup >"$LAB_DIR/setup.log" </dev/null &
    setup=$!
    wait "$watcher" || die "the setup did not get that far: $(<"$LAB_DIR/setup.log")"
    sleep "$delay"
    cut_power
    soon "cut $delay s after $step: nothing stays pending" '' root_on 1 \
        "test ! -e $STATE/journal/pending.json -a ! -e /etc/systemd/system/sky-airgap-undo.service"
    works 'no file is empty or half-written' '' has_only_whole_files
    works 'no blob is wrong' '^$' root_on 1 "cd $STATE/blobs/sha256 2>/dev/null || exit 0
        for blob in \$(ls); do echo \"\$blob  \$blob\" | sha256sum --check --quiet; done"
    works 'the next run converges' 'Set up 1 node' small node setup
    works 'to the same files' '' diff <(echo "$whole") <(tree_of 1)
    works 'with a sound store' 'No drift' small node status --verify
    works 'and sound packages' '^2$' root_on 1 'dpkg --audit; dpkg --verify jq libjq1 libonig5; jq -n 1+1'
    make_bare
done

# This PAM rule holds, and then refuses, every login while our limits file is there.
printf '%s\n' '#!/bin/sh' 'test -e /etc/security/limits.d/90-sky-airgap.conf || exit 0' 'echo login held >/dev/console' \
    'sleep 20' 'exit 1' | root_on 1 'cat >/root/gate && chmod +x /root/gate'
must root_on 1 "sed -i '1i account requisite pam_exec.so /root/gate' /etc/pam.d/sshd && sync"
bare=$(tree_of 1)
small node setup >"$LAB_DIR/setup.log" </dev/null &
setup=$!
wait_until 300 grep -aq 'login held' "$LAB_DIR/machines/1/console.log" || die "the setup did not get that far: $(<"$LAB_DIR/setup.log")"
cut_power
works 'a change that locks everyone out is undone at the next boot, with no login' 'no fresh login confirmed' root_on 1 \
    'journalctl --boot --unit sky-airgap-undo --output cat'
wait_until 120 root_on 1 'test ! -e /etc/systemd/system/sky-airgap-undo.service' || true
works 'the tree is as it was' '' diff <(echo "$bare") <(tree_of 1)
must root_on 1 'sed -i 1d /etc/pam.d/sshd'
leaves no_cluster
