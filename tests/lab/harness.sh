#!/bin/bash
# The suites' own checks: a run that tested nothing must never exit with 0.
# shellcheck source-path=SCRIPTDIR disable=SC2016
set -euo pipefail
. "$(dirname "$0")/../../scripts/lib/common.sh"
. "$(dirname "$0")/checks.sh"

WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
chmod 755 "$WORK"
echo 'works "true is true" "" true' >"$WORK/sound.sh"

# suite COMMANDS: a suite of its own, whose parts are in $WORK.
suite() { WORK=$WORK bash -euo pipefail -c ". '$REPO/scripts/lib/common.sh'; . '$REPO/tests/lab/checks.sh'; $1; conclude trial"; }

works 'a part that is named runs' '1 passed, 0 failed' suite 'LAB_PARTS=sound run_parts "$WORK" sound absent'
fails 'a mistyped part is refused' 1 "no part 'suond'.*some of: sound" suite 'LAB_PARTS=suond run_parts "$WORK" sound'
fails 'a suite that only skips fails' 1 'checked nothing' suite 'skip all "no reason"'
works 'lacks passes for a command that works' '1 passed' suite 'capture echo yes; judge quiet lacks no'
fails 'and not for one that cannot run' 1 '0 passed, 1 failed' suite 'capture no-such-program; judge quiet lacks secret'
fails 'a mistyped suite is refused' 2 "no suite 'uint'" "$REPO/scripts/test" uint

# A copy whose build does nothing, as another user cannot write to this checkout.
cp -r "$REPO/scripts" "$WORK"
ln -sf /bin/true "$WORK/scripts/build"
install -D /bin/true "$WORK/cache/docker-registry/usr/bin/docker-registry"
chmod -R a+rX "$WORK"
fails 'without root, a suite that needs it fails the run' 1 "skipped: the suite 'lab'.*0 passed, 0 failed, 1 skipped" \
    env -C "$WORK" SKY_AIRGAP_DEV_CACHE="$WORK/cache" setpriv --reuid nobody "$WORK/scripts/test" lab
conclude harness
