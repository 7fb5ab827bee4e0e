# shellcheck shell=bash disable=SC2016
# The mirror while bundles change, and when it is stuck.

MIRROR=http://127.0.0.1:7480
# bundle_version TEXT: a large file that never changes, and a small one that does.
bundle_version() {
    echo "$1" >"$SITE/data/version"
    must bundle
}

new_blade
mkdir -p "$SITE/data"
head -c 40M /dev/urandom >"$SITE/data/large"
configure 'bundle: {files: [data/large, data/version]}'
bundle_version 1
must at_site node setup

put 1 /root/load.sh 'cd /root' \
    "curl -fsS --limit-rate 1M -o large $MIRROR/files/large 2>>failures &" \
    "for _ in 1 2 3 4; do while test ! -e done; do curl -fsS $MIRROR/files/version >>answers 2>>failures; done & done" 'wait'
must root_on 1 'systemd-run --unit load sh /root/load.sh'
for version in 2 3; do
    bundle_version "$version"
    must at_site node setup
done
must at_site node rollback
works 'a download was running all that time' '' root_on 1 'pgrep -f "[l]imit-rate" && touch done'
soon 'it ends whole' "^$(sha256sum <"$SITE/data/large")\$" root_on 1 'sha256sum <large'
works 'four clients saw each bundle in turn' '^1 2 3$' root_on 1 'sort -u answers | xargs'
works 'and none of their requests failed' '^$' root_on 1 'cat failures'
echo "      ($(root_on 1 'wc -l <answers') requests)"

must root_on 1 'systemctl kill --signal=STOP sky-airgap-mirror'
bundle_version 2
fails 'status sees a mirror that is stopped by a signal' 1 'start the mirror.*DRIFT' at_site node status
works 'setup mends it' '1 change made' at_site node setup
works 'it answers again' '^2$' on 1 "curl -fsS $MIRROR/files/version"

must on 1 "curl -s $MIRROR/pypi/simple/before/ $MIRROR/pypi/simple/during/"
must root_on 1 'systemctl restart sky-airgap-mirror'
soon 'a restarted mirror does not log a miss twice' '^1$' root_on 1 \
    "curl -so /dev/null $MIRROR/pypi/simple/before/ && grep -c before /var/lib/sky-airgap/misses.log"
# apt runs this hook in the middle of the setup, when the mirror has just taken the new bundle.
put 1 /etc/apt/apt.conf.d/50lab "DPkg::Pre-Invoke {\"curl -so /dev/null $MIRROR/pypi/simple/during/\";};"
configure 'bundle: {files: [data/version], apt: [hello]}' 'install: {apt: [hello]}'
must bundle
must at_site node setup
works "a miss during a setup's installs is kept" 'pip during' at_site node status
judge "the old bundle's misses are not" lacks 'pip before'
