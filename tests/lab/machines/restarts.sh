# shellcheck shell=bash
# All of it holds again with no command of ours.

needs cluster
reboot_machine 0
reboot_machine 1
works "cloud-init has written /etc/hosts anew, with the nodes' names" "manage_etc_hosts.*$HEAD head" on 1 'cat /etc/hosts'
check_pods 'after a reboot'

for index in 0 1; do must root_on "$index" 'systemctl restart systemd-networkd'; done
check_pods 'after a restart of networkd'

for index in 0 1; do
    must root_on "$index" 'systemd-run --quiet --wait sh -c "ip link set vec0 down; sleep 2; ip link set vec0 up"'
done
check_pods 'after a link flap'
soon 'doctor finds nothing' '^$' faults
leaves cluster
