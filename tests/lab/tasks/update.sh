# shellcheck shell=bash disable=SC2016
# A running pod through an update and a rollback, what the mirror refuses, and who can read its key.

needs tasks
must skypilot launch --yes --cluster early --cpus 1 --memory 2 true
pod=$(pods_of early-)
node=$(index_of "$(nodes_of early-)")
mirror_pid() { root_on "$node" 'systemctl show --value --property MainPID sky-airgap-mirror'; }
pid=$(mirror_pid)
must in_pod "$pod" 'cp "$SSL_CERT_FILE" early.crt'

fails 'a miss fails at once' 22 404 in_pod "$pod" 'curl -fsS --max-time 5 https://files.example/later.txt'
fails 'the mirror opens no tunnel to a host of the lab' 22 403 in_pod "$pod" \
    "curl -fsS --max-time 5 --noproxy '' --proxytunnel --proxy \$https_proxy http://$HEAD:22"
works 'status names the miss by its URL' 'files https://files.example/later.txt' at_site node status
fails "a node's ordinary user cannot read the mirror's key" 2 'Permission denied' on "$node" 'ls /var/lib/sky-airgap/tls/keys'
works "the node's own store of authorities is as it was" '^$' root_on "$node" 'find /etc/ssl /usr/local/share -name "*sky-airgap*"'
works 'the mirror takes under 40 MB' '^[0-3]?[0-9]{1,4} kB$' root_on "$node" "sed -n 's/^VmHWM:\s*//p' /proc/$pid/status"
echo "      the mirror's peak: $OUTPUT"

echo later >"$ORIGINS/site/files.example/later.txt"
on 0 'sky-airgap node status --json -f /mnt/share/site/airgap.yaml' >"$LAB_DIR/status.json"
BUNDLE_FILES=https://later.example/note.txt write_config "$VERSION"
works '--add-missing adds that URL' 'files.example/later.txt' bundle --add-missing "$LAB_DIR/status.json"
must at_site node setup
works 'the update did not restart the mirror' "^$pid\$" mirror_pid
works 'a program that read its authorities before the update still fetches' '^later$' \
    in_pod "$pod" 'curl -fsS --cacert early.crt https://files.example/later.txt'
works 'the same pod gets the new origin, under sudo too' '^from later.example\sfrom later.example$' \
    in_pod "$pod" 'curl -fsS https://later.example/note.txt && sudo wget -qO- https://later.example/note.txt'

must root_on "$node" 'for file in /etc/sky-airgap/pod/authority-*; do cp "$file" ~/; done; set -- ~/authority-*; cp "$1" "/etc/sky-airgap/pod/${2##*/}"'
fails 'status notices an authority that does not fit' 1 'would not accept the mirror' at_site node status
must root_on "$node" 'mv ~/authority-* /etc/sky-airgap/pod/'

must at_site node rollback
works 'after a rollback, the pod still fetches' '^from files.example$' in_pod "$pod" 'curl -fsS https://files.example/note.txt'
works "and the update's key is gone" '^1$' root_on "$node" 'ls /var/lib/sky-airgap/tls/keys | wc -l'
must skypilot down --yes early
bundle_with_kept_image
for index in 0 1 2; do must root_on "$index" ': >/var/lib/sky-airgap/misses.log'; done
leaves tasks
