# shellcheck shell=bash disable=SC2016
# Packages that are one update behind, and others that are tied to them.

# make_deb FOLDER NAME VERSION [DEPENDS [KIB]]
make_deb() {
    local tree=$LAB_DIR/debs/$2-$3
    mkdir -p "$tree/DEBIAN" "$tree/usr/share/$2" "$1"
    head -c "${5:-1}K" /dev/urandom >"$tree/usr/share/$2/data"
    printf '%s\n' "Package: $2" "Version: $3" 'Architecture: all' 'Maintainer: lab' 'Description: for the lab' ${4:+"Depends: $4"} \
        >"$tree/DEBIAN/control"
    dpkg-deb --build "$tree" "$1" >/dev/null
}

for version in 1 2; do
    for family in gear cog; do
        make_deb "$SITE/debs$version" "lib$family" "$version"
        make_deb "$SITE/debs$version" "lib$family-dev" "$version" "lib$family (= $version)"
    done
    make_deb "$SITE/debs$version" gearbox "$version" "libgear (= $version)"
    make_deb "$SITE/debs$version" cogwheel "$version" "libcog (= $version)" 5000 # Too large to be carried on a guess.
done
(cd "$SITE/debs2" && dpkg-scanpackages . >Packages 2>/dev/null)
sources="target: {apt_sources: ['deb [trusted=yes] file:$SITE/debs2 ./',
  'deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(debian_mirror) $LAB_SUITE main']}"
head_debs='rsync, socat, netcat-openbsd, openssh-client'
new_blade
must root_on 1 'cd /mnt/share/site/debs1 && dpkg -i lib{gear,cog}_* gearbox_* cogwheel_*'

configure "$sources" "bundle: {apt: [libgear-dev, $head_debs]}"
must bundle
must at_site node setup
works "a user's own apt-get moves tied packages together" 'gearbox.2' on 1 'sudo apt-get install -qy libgear-dev && dpkg-query -W gearbox'
put 1 /run/systemd/system/apt-daily-upgrade.service.d/lab.conf '[Service]' ExecStartPre= ExecStart= 'ExecStart=-apt-get install -y ed'
works "a deb that the bundle lacks fails for apt's daily upgrade" 404 root_on 1 \
    'systemctl daemon-reload && systemctl start apt-daily-upgrade && journalctl --sync && journalctl -u apt-daily-upgrade'
fails 'and for a person' 100 404 on 1 'sudo apt-get install -y hello'
works "the person's is listed as a miss" 'apt hello' at_site node status
judge "the timer's is not" lacks 'apt ed'

configure "$sources" "bundle: {apt: [$head_debs]}" 'install: {apt: [libcog-dev]}'
must bundle
fails 'a tied package that the bundle lacks is named' 1 'install-failed.*bundle lacks them: cogwheel.*--add-missing' at_site node setup
on 0 'sky-airgap node status --json -f /mnt/share/site/airgap.yaml 2>/dev/null' >"$LAB_DIR/status.json" || true
works '--add-missing adds it' 'Added to bundle.apt[^:]*: .*cogwheel' bundle --add-missing "$LAB_DIR/status.json"
must at_site node setup
works 'and they move together' 'cogwheel.2.*libcog.2' on 1 'dpkg-query -W cogwheel libcog'

NODES=$HEAD configure 'bundle: {skypilot: latest}'
works "a head gets SkyPilot's programs" 'Set up 1 node' at_site node setup
works 'and keeps its OpenSSH, which is one update behind' '/socat.*openssh-client[^ ]*.~behind.*openssh-server.*~behind' on 0 \
    'command -v socat; dpkg-query -W openssh-client openssh-server'

# SkyPilot on the head asks each mirror, so with it that port is needed.
configure 'bundle: {skypilot: latest}'
wall() { in_network_of 1 nft "add table ip wall; add chain ip wall in { type filter hook input priority 0; }; add rule ip wall in iifname eth0 tcp dport { $1 } drop"; }
put 1 /etc/ufw/ufw.conf ENABLED=yes
must wall '7480, 7481'
fails 'setup names each blocked port, with its rule' 1 "port-blocked.*ufw allow to $BLADE port 7480 proto tcp.*port 7481" at_site node setup
configure "$sources" "bundle: {apt: [$head_debs]}"
works 'where nothing needs them, doctor only warns' 'note: .*ufw blocks TCP port 7480.*No fault found' at_site doctor
must in_network_of 1 nft delete table ip wall
NODES=$HEAD configure
must at_site node remove --yes
