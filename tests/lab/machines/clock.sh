# shellcheck shell=bash
# A clock of its own, three hours off.

needs no_cluster
skew_of_blade() { echo $((($(on 1 'date +%s') - $(on 0 'date +%s')) / 10)); }

small_config 'settings: {nofile: 65536}'
must root_on 1 "date --set '3 hours ago'"
fails 'a blade that is three hours off is refused' 1 'clock-skew.*10(79|80)[0-9] s behind.*--set-clock' sky node setup
works '--set-clock mends it' 'Set up 1 node' sky node setup --set-clock
works "its clock is then the head's" '^0$' skew_of_blade
must sky node remove --yes
leaves no_cluster
