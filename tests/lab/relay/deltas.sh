# shellcheck shell=bash disable=SC2016
# Deltas, their base, and what a blade keeps.

large_files_on() { in_machine "$1" find "$STATE/blobs" -size +10M | wc -l; }
delta=(--bundle "$SITE/delta.bundle")

shape_all off
new_content
must node setup
works 'a blade keeps two bundles, and drops the older ones' '^2$' large_files_on 1

echo new >"$SITE/data/note"
must "$SKY" bundle -f "$SITE/airgap.yaml" --since "$SITE/airgap.bundle" -o "$SITE/delta.bundle"
boot_bare 3 4
run_setup "${delta[@]}" --limit 10.77.0.13
judge 'a bare blade, set up alone, borrows the base of a delta' reports 0 '.[0].content.bytes == $size + 4'
judge 'and serves the right bytes' serves 3
works 'the blade that lent it is unchanged' '404' in_machine 1 curl -sI 127.0.0.1:7480/files/data/note
run_setup "${delta[@]}"
judge 'blades with the base get the new file alone, and a bare one gets all' reports 0 'map(.content.bytes) == [4, 4, 0, $size + 4]'
judge 'each serves the base' serves 1 2 3 4
works 'and the new file' '^new$' in_machine 1 curl -fsS 127.0.0.1:7480/files/data/note

# A bundle that no blade gets, and a delta on top of it.
served=$(in_machine 1 curl -fsS 127.0.0.1:7480/healthz)
kept=$HASH
new_content
echo newer >"$SITE/data/note"
must "$SKY" bundle -f "$SITE/airgap.yaml" --update --since "$SITE/airgap.bundle" -o "$SITE/delta.bundle"
files_before=$(in_machine 1 find "$STATE" /etc -type f -printf '%p %s %T@\n' | sort | sha256sum)
fails 'a delta whose base no blade has is refused, by name' 1 'bundle-incomplete.*no node has 1 file.*weights' node setup "${delta[@]}"
judge 'and nothing has changed' test "$(in_machine 1 find "$STATE" /etc -type f -printf '%p %s %T@\n' | sort | sha256sum)" == "$files_before"

HASH=$kept
must node rollback --limit 10.77.0.11
judge 'rollback brings back the bundle before' test "$(in_machine 1 curl -fsS 127.0.0.1:7480/healthz)" != "$served"
judge 'whose content is all there' serves 1
fails 'one more is refused, as that content was dropped' 1 'keeps only its last two.*--without-bundle' node rollback --limit 10.77.0.11
judge 'and the mirror still serves' serves 1
works '--without-bundle goes on, and says so' 'mirror has no bundle' node rollback --limit 10.77.0.11 --without-bundle
fails 'the mirror is then stopped' 3 'inactive' in_machine 1 systemctl is-active sky-airgap-mirror
must node setup --limit 10.77.0.11
works 'the next setup starts it again' '^ok ' in_machine 1 curl -fsS 127.0.0.1:7480/healthz
