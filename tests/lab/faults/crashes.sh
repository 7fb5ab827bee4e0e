# shellcheck shell=bash disable=SC2016
# A full disk, a power cut, two setups at once, bit rot, and the way out.

know_the_blades
must on 0 'mkdir data && head -c 8M /dev/urandom >data/weights && sky-airgap keygen'
hash=$(on 0 'sha256sum <data/weights' | cut -c1-64)
printf '%s\n' "nodes: [$BLADE]" 'settings: {nofile: 8192, fuse: true}' 'bundle: {files: [data]}' 'keep_free: 0' \
    'trust: [release.pub]' | on 0 'cat >airgap.yaml'
must sky bundle --sign release.key --split 3MB
original=$(files_of_blade)
served() { in_machine 1 curl -fsS 127.0.0.1:7480/files/weights | sha256sum; }
CRASH_POINTS=$((CRASH_POINTS + 3))

must root_on 1 'mount -t tmpfs -o size=4k,mode=755 tmpfs /etc/systemd/system.conf.d && echo full >/etc/systemd/system.conf.d/filler'
fails 'a disk that fills among the changes is named' 1 'disk-full.*were undone' sky node setup
must root_on 1 'umount /etc/systemd/system.conf.d'
works 'and they are undone' '' blade_has "$original"

# The mirror's start is held, which is after all files are written.
must root_on 1 "mkdir /run/systemd/system/sky-airgap-mirror.service.d &&
    printf '[Service]\nExecStartPre=sleep 600\n' >/run/systemd/system/sky-airgap-mirror.service.d/hold.conf"
sky node setup >"$LAB_DIR/setup.log" </dev/null &
wait_until 60 in_machine 1 pgrep -f '^sleep 600' || die "the setup did not get that far: $(<"$LAB_DIR/setup.log")"
fails 'a second setup does not interleave' 1 'error\[busy\]' sky node setup
must in_machine 0 sh -c 'kill -INT $(pgrep -x sky-airgap)'
wait $! || true
sky node setup >"$LAB_DIR/setup.log" </dev/null &
soon 'after Ctrl-C, the next one waits for the node' 'waiting for an interrupted run' cat "$LAB_DIR/setup.log"
held=$(in_machine 1 pgrep -f '^sleep 600')
must in_machine 1 kill "$held"
soon 'and then goes on' 'start the mirror' cat "$LAB_DIR/setup.log"
must "$REPO/scripts/lab" on blade1
wait $! || true
soon 'after a power cut, the blade undoes the setup by itself' '' blade_has "$original"
works 'and the next setup converges' 'Set up 1 node' sky node setup
works 'from a signed bundle in parts' "^$hash" served

must root_on 1 "printf rot | dd of=$STATE/blobs/sha256/$hash bs=1 seek=4000000 conv=notrunc"
fails 'status --verify finds flipped bytes' 1 'weights' sky node status --verify
must sky node setup
works 'and setup mends them' "^$hash" served

works 'node remove succeeds' 'removed' sky node remove --yes
works 'every file is as it was' '' blade_has "$original"
works 'no file, unit or process of ours stays' '^$' in_machine 1 sh -c \
    'find /var/lib /tmp /run -maxdepth 1 -name "sky-airgap*"; systemctl list-units --all --no-legend "sky-airgap*"; pgrep -l sky-airgap; true'
