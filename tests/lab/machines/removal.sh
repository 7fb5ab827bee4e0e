# shellcheck shell=bash disable=SC2016
# Back to the machines as they were.

needs cluster
works 'cluster reset succeeds' "Reset: $HEAD, $BLADE" at_site cluster reset --yes

must root_on 0 'rmmod br_netfilter && echo "install br_netfilter /bin/false" >/etc/modprobe.d/hardening.conf &&
    systemd-run --unit squatter python3 -m http.server 2379'
wait_until 60 root_on 0 'ss -Hltn sport = 2379 | grep .'
fails 'cluster up names both faults of an unfit head, each with its command' 1 \
    'host-unfit.*python3 has the TCP port 2379.*cannot load br_netfilter.*ss -ltnp.*modprobe' at_site cluster up
works 'it has changed nothing' '' root_on 0 'test ! -e /var/lib/sky-airgap/cluster-journal'
must root_on 0 'rm /etc/modprobe.d/hardening.conf && systemctl stop squatter'

must on 0 'sky-airgap node remove --yes --json -f /mnt/share/site/airgap.yaml >removed.json'
for index in 0 1; do
    # Debs stay, and are named. They are no concern here, nor are the empty folders that containerd makes.
    debs=$(on 0 'cat removed.json' | jq -r ".nodes[$index].packages_left[] | sub(\"=.*\"; \"\")" | xargs)
    must root_on "$index" "DEBIAN_FRONTEND=noninteractive dpkg --purge $debs && rmdir /etc/cni{/net.d,} /opt/containerd{/bin,/lib,}"
    works "$(name_of "$index") has its original tree" '' diff "$LAB_DIR/original-tree-$index" <(tree_of "$index")
    works 'and nothing of ours' '^$' root_on "$index" \
        'find /var/lib /run -maxdepth 1 -name "sky-airgap*"; ip route show proto 177; pgrep -l "sky-a|kube"; true'
    works 'a login has its old limits, and no proxy' "^$(<"$LAB_DIR/original-limits-$index")\$" on "$index" "$LIMITS\$http_proxy"
done

small_config 'settings: {nofile: 2097152}'
must sky node setup
reboot_machine 1
works 'a limit above fs.nr_open holds after a reboot' '^2097152:2097152$' on 1 "$LIMITS"
works 'node remove says what stays until the next boot' 'fs.nr_open stays' sky node remove --yes
works 'a login can change its limit as before' "^$(<"$LAB_DIR/original-limits-1") 4096\$" on 1 \
    "echo \$($LIMITS) \$(ulimit -Sn 4096 && ulimit -Sn)"

must root_on 1 "cp -a /etc/sudoers.d/$LAB_USER /root/sudoers && ln -s /usr/bin/sudo-rs /usr/local/bin/sudo &&
    sed -i 's/NOPASSWD: //' /etc/sudoers.d/$LAB_USER"
fails 'a sudo-rs that wants a password gets the hint' 1 'sudo-refused.*SKY_AIRGAP_SUDO_PASSWORD' sky node setup --dry-run
must root_on 1 "rm /usr/local/bin/sudo && mv /root/sudoers /etc/sudoers.d/$LAB_USER"
leaves no_cluster
