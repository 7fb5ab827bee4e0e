# shellcheck shell=bash
# A bare blade under QEMU, with ufw on nftables.

needs no_cluster
must "$REPO/scripts/lab" off blade1
LAB_KERNEL=qemu boot_bare 2
sed -i '/^  \(skypilot\|tasks\|images\):/d; s/10.77.0.\[10-11\]/10.77.0.12/' "$SITE/airgap.yaml"
must bundle
must on 0 'rm -rf .sky .local' # This config has no SkyPilot.
# shellcheck disable=SC2016
must root_on 2 'for name in iptables ip6tables; do update-alternatives --set $name /usr/sbin/$name-nft; done
    ufw allow ssh && ufw --force enable'
walled=(--accept-new --limit 10.77.0.12)

fails 'with ufw on, setup names the blocked ports' 1 'port-blocked.*ufw blocks TCP port 7480.*7481.*10250' at_site node setup "${walled[@]}"
named=$OUTPUT
fails 'so does doctor' 1 'port-blocked.*ufw allow to 10.77.0.12 port 7480' at_site doctor "${walled[@]}"
add_named_rules 2 "$named"
works 'with those rules, setup passes' 'Nothing changed' at_site node setup "${walled[@]}"
works 'and so does doctor' '10.77.0.12 .* ok[[:space:]].*No fault found' at_site doctor "${walled[@]}"
