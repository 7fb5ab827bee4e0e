# shellcheck shell=bash disable=SC2016
# What the sandbox keeps from a task, and how a recording ends when it goes wrong.

open_task_lab
prepare_recording
work=$LAB_DIR/sandbox
rm -rf "$work" "$LAB_DIR/private" && mkdir "$work" "$LAB_DIR/private"
task=$work/task.yaml
# task_with SETUP [KEYS]
task_with() { printf '%s\nsetup: |\n  %s\n' "${2:-name: lab}" "${1//$'\n'/$'\n  '}" >"$task"; }
containers() { podman --events-backend=none --cgroup-manager=cgroupfs ps --all --quiet; }

echo "the head's own" >"$LAB_DIR/private/key"
echo 'curl -fsS https://files.example/note.txt' >"$work/fetch.sh"
task_with 'set -e
echo "token: $TOKEN, other: [$OTHER$HEADS_OWN], links: $(ls /sys/class/net)"
[[ ${#TOKEN} == 14 && ! -e ~/key && ! -e '"$LAB_DIR"' ]]
bash $(echo fetch.sh)
$(echo conda) create -qy -n hidden tree' "workdir: .
secrets: {TOKEN: null, OTHER: in-the-file}
file_mounts: {~/key: $LAB_DIR/private/key}"
TOKEN=planted-secret HEADS_OWN=1 works 'a task gets its workdir, loopback and the secret that was asked for, and no more' \
    'token: \*\*\*, other: \[\], links: lo\s' record "$task" --secret TOKEN --verbose
judge 'the secret is not printed' lacks planted-secret
works "a hidden conda command's packages are recorded" '--channel conda-forge.*tree=' cat "$task.record"
fails 'the secret is in no file' 1 '^$' grep -rl planted-secret "$work" "$RECORDING/run" "$RECORDING"/images/*-containers
before=$(sha256sum "$task.record")

task_with 'curl https://files.example/note.txt | sh'
fails 'a private host is refused' 1 'task.yaml:3: .*files.example is on a private network.*--allow' recorded_by -- "$task"
task_with 'curl https://misnamed.example/note.txt | sh'
fails 'a wrong certificate is an error, though the script ends well' 1 'task.yaml:3: cannot fetch https://misnamed.example/note.txt: .*certificate' record "$task"
task_with 'git clone https://git.example/private/x.git || true'
fails 'so is a repository that wants a login' 1 'private/x.git: the repository wants a login' record "$task"
task_with 'git clone -b gone https://git.example/lab/meter.git'
fails 'so is a branch that is gone' 1 'task.yaml:3: setup ended with status 128.*gone not found' record "$task"
task_with $'echo waiting\nsleep infinity'
fails 'so is a script that never ends' 1 'task.yaml:4: setup did not end in 8 s.*waiting' record "$task" --setup-limit 8
fails 'Ctrl-C stops a recording' 1 'line 4: sleep infinity.*nterrupted' recorded_by timeout --preserve-status --signal INT 15 -- "$task"
works 'none of that changed the record' 'OK$' sha256sum --check <(echo "$before")
works 'or left a container, or a file' '^fetch.sh\stask.yaml\stask.yaml.record$' eval 'containers; ls -A "$work"'

task_with $'set -e\ncurl -fsS https://files.example/note.txt | head -n 0 | sh\nnvidia-smi\ncurl https://later.example/note.txt | sh' 'resources: {accelerators: L4}'
works 'a task that needs a GPU is recorded as far as it gets' 'task.yaml:5: .*no GPU.*stay unknown:\s+curl https://later.example' record "$task"

# The user exists only in a mount namespace.
mkdir -p "$work/user"/{home,run,etc} && chown 4321:4321 "$work/user"/{home,run}
echo 'tester:x:4321:4321::/mnt/user/home:/bin/sh' >"$work/user/etc/passwd"
echo tester:300000:65536 | tee "$work/user/etc/subuid" >"$work/user/etc/subgid"
cp "$BUILD_DIR/bin/sky-airgap" "$work/" && ln "$RECORDING/airgap.bundle" "$work/"
task_with $'set -e\nsudo wget -qO /opt/note https://files.example/note.txt\ngrep files.example /opt/note'
as_operator() (
    enter_cgroup operator
    in_namespace "$LAB_OUTSIDE" unshare --mount sh -ec 'mount --bind "$0" /mnt && cd /mnt
        mount -t overlay -o lowerdir=/mnt/user/etc:/etc overlay /etc
        exec setpriv --reuid 4321 --regid 4321 --clear-groups env -i PATH=/usr/bin:/usr/sbin HOME=/mnt/user/home XDG_RUNTIME_DIR=/mnt/user/run "$@"' "$work" "$@"
)
works 'a user without root rehearses a task that uses sudo' 'to its end, with no miss' as_operator ./sky-airgap task rehearse task.yaml
end_cgroup operator
rm -rf "$work"
