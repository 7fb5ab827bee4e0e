# shellcheck shell=bash
# Each task is recorded, bundled and rehearsed. The later parts launch what is bundled here.

open_task_lab
prepare_recording
rm -f "$SITE"/tasks/*.record
installer=$SITE/tasks/installer.yaml
write_config "$VERSION"
fails "bundle refuses 'curl | sh', and names the way out" 1 "task record FILE" bundle

works 'a service is recorded until it is ready' 'ran until it was ready' record "$installer"
works 'its record has what the script and the program fetched, each by its kind' \
    'cowsay==.*ollama:smollm:lab' cat "$installer.record"
judge 'a redirect is written as its first URL' ended_with 0 'apt:\s+- hello\s+files:\s+- "https://vendor.example/install.sh"\s+- "https://vendor.example/latest/ollama.tar"\s+pip:'
for name in repository data; do works "the $name task is recorded" 'ran to its end' record "$SITE/tasks/$name.yaml"; done

cp "$installer.record" "$LAB_DIR/whole.record"
sed -i '/ollama.tar/d' "$installer.record"
must bundle
fails 'rehearse names a recorded file that is left out, with its line' 1 \
    'installer.yaml:8: curl -fsSL .*not in the bundle: https://vendor.example/latest/ollama.tar' rehearse "$installer" --setup-limit 20
cp "$LAB_DIR/whole.record" "$installer.record"

bundle_with_kept_image
works 'the service is rehearsed with no network' 'until it was ready, with no miss' rehearse "$installer"
for name in repository data; do works "so is the $name task" 'to its end, with no miss' rehearse "$SITE/tasks/$name.yaml"; done

sed -i 's/sleep 1/sleep 2/' "$installer"
fails 'bundle notices a later edit' 1 'changed since it was recorded' bundle
sed -i 's/sleep 2/sleep 1/' "$installer"
