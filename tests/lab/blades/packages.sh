# shellcheck shell=bash
# install.apt, which rollback does not undo, and the settings that need its packages.

must root_on 3 'dpkg --remove chrony && rm /etc/chrony/chrony.conf && ucf --purge /etc/chrony/chrony.conf'
configure "ntp: [$HEAD]"
fails 'ntp with no time daemon names the remedy' 1 'add chrony to install.apt' sky node setup --limit 10.77.0.13
configure "ntp: [$HEAD]" 'fuse: true' -- 'install: {apt: [chrony, bindfs, jq]}'
works "debs install, though the blade's own sources are unreachable" 'Set up 1 node' sky node setup --limit 10.77.0.13
works 'the program runs' '^2$' on 3 'jq -n 1+1'
works 'its libraries count as dependencies' 'libjq1' on 3 'apt-mark showauto'
soon 'a chrony that came with the setup uses the head' "\\^,\\*,$HEAD" on 3 'chronyc -nc sources'
works 'a second run installs nothing' 'Nothing changed' sky node setup --limit 10.77.0.13

mount_for_others='mkdir -p from to && bindfs from to && sudo ls to && fusermount -u to'
has_fuse() { grep -qw fuse /proc/filesystems && root_on 3 'test -e /dev/fuse || mknod -m 666 /dev/fuse c 10 229'; }
if has_fuse; then
    works 'a user mounts with allow_other' '' on 3 "$mount_for_others"
else
    skip 'a user mounts with allow_other' "this machine's kernel has no FUSE"
fi

works 'rollback says which packages it leaves' 'Packages that stay installed.*jq=' sky node rollback --limit 10.77.0.13
if has_fuse; then
    fails 'and takes allow_other away again' 1 'user_allow_other' on 3 "$mount_for_others"
fi
