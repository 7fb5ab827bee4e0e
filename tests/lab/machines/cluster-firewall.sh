# shellcheck shell=bash
# ufw is turned on under a running cluster. The rules that we name are all that it needs.

needs cluster
for index in 0 1; do
    must root_on "$index" 'cp -a /etc/ufw /root/ufw && ufw allow ssh'
    # ufw gives up when kube-proxy happens to hold iptables' lock.
    wait_until 200 root_on "$index" 'ufw disable; ufw --force enable' || die "ufw did not start"
done
for setting in dns ntp proxy; do
    fails "setup names the rule for the head's $setting server" 1 "settings.$setting.*ufw allow to $HEAD port" \
        at_site node setup --limit "$BLADE"
    add_named_rules 0 "$OUTPUT"
done
fails "doctor names the cluster's ports" 1 'port-blocked.*7480.*10250.*6443.*port-blocked.*7480.*10250' at_site doctor
fails 'so does setup' 1 "port-blocked.*ufw allow to $HEAD port 6443.*ufw allow to $BLADE port 10250" at_site node setup
named=$OUTPUT
for index in 0 1; do add_named_rules "$index" "$named"; done
works 'with those rules, setup passes' 'Nothing changed' at_site node setup
check_pods 'with ufw on'
soon 'and doctor finds nothing' '^$' faults
for index in 0 1; do
    wait_until 200 root_on "$index" '/lib/ufw/ufw-init force-stop && ufw disable' || die "ufw did not stop"
    must root_on "$index" 'rm -r /etc/ufw && mv /root/ufw /etc/'
done
leaves cluster
