# shellcheck shell=bash
# What is checked first. None of it may leave a trace on a blade.

works 'a login starts at a low limit' '^4096 4096$' on 1 "echo \$(ulimit -Sn) \$(ulimit -Hn)"
fails 'a blade does not know the name yet' 2 '' on 1 "getent hosts $LAB_DNS_NAME"
works 'a dry run prints a diff of each file' '\+\* soft nofile 16384.*nothing was changed' \
    sky node setup --dry-run --accept-new
judge "it shows the operator's line that is set aside" grep -qxF -- '-index-url = http://gone.example/simple' <<<"$OUTPUT"

blade2=$(address_of 2)
for setting in "dns: [$blade2]" "ntp: [$blade2]" "proxy: http://$blade2:3128" "proxy: http://$HEAD:22"; do
    configure 'nofile: 16384' "$setting"
    fails "'$setting' does not answer, and is refused" 1 "server-silent.*settings.${setting%%:*}" \
        sky node setup --limit 10.77.0.11
done
configure "nofile: $(($(ulimit -Hn) + 1))"
fails 'a limit that cannot be granted is refused' 1 'limit-not-granted.*can grant at most' sky node setup
configure -- 'install: {apt: [chrony]}'
fails 'a deb that would remove another is refused by the simulation' 1 'install-failed.*need to be removed' \
    sky node setup --limit "$blade2"
configure
fails 'a clock that is an hour off is refused' 1 'clock-skew.*(3599|360[01]) s behind' \
    on 0 'faketime -f +1h sky-airgap node setup --limit 10.77.0.11'
must root_on 1 'mount -t tmpfs -o size=8m tmpfs /srv'
configure -- 'store_dir: /srv/store'
fails 'a disk that is too small is refused' 1 "disk-full.*'/srv/store' has 8.0 MiB free" \
    sky node setup --limit 10.77.0.11
must root_on 1 'umount /srv'
fails 'a bundle for another OS is refused' 1 'wrong-target.*the bundle is for ubuntu-24.04' on 0 \
    "printf '%s\n' 'target: {os: ubuntu-24.04}' 'bundle: {files: [.profile]}' 'nodes: [10.77.0.11]' >other.yaml
    sky-airgap bundle -f other.yaml -o other.bundle --lock other.lock &&
    sky-airgap node setup -f other.yaml --bundle other.bundle"
works 'no file has changed' '' is_pristine 0 1 2 3
works 'no state and no agent was left' '^$' root_on 1 'find /var/lib /tmp /run -maxdepth 1 -name "sky-airgap*"'

configure -- 'store_dir: /root/store'
fails "a store that the mirror's user cannot read is refused" 1 'setting-refused.*closed to the mirror.*chmod o.x /root' \
    sky node setup --limit 10.77.0.11
configure 'nofile: 16384' "dns: [$HEAD]"
must root_on 1 "mkdir /run/systemd/system/sky-airgap-mirror.service.d && cd \$_ &&
    printf '%s\n' '[Service]' InaccessiblePaths=/etc/sky-airgap >lab.conf"
fails 'a change that fails is reported' 1 'the mirror did not start.*were undone' sky node setup --limit 10.77.0.11
works 'and the changes before it are undone' '' is_pristine 1
works 'in effect too' '^4096$' in_service 1 "sh -c 'ulimit -Sn'"
must root_on 1 'rm -r /run/systemd/system/sky-airgap-mirror.service.d /var/lib/sky-airgap/blobs'
