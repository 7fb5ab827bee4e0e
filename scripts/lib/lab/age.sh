# shellcheck shell=bash
# Real machines are never fresh. The archive keeps no old debs, so dpkg's records are dated back.

# age_packages ROOT SOURCE...: the packages of each source are one update behind, ties included.
age_packages() {
    local name version
    for name in "${@:2}"; do
        # shellcheck disable=SC2016
        version=$(dpkg-query --admindir="$1/var/lib/dpkg" -W -f '${source:Package} ${Version}\n' |
            awk -v name="$name" '$1 == name && !found++ { print $2 }')
        [[ -n $version ]] || die "the image has no package from $name"
        V=$version perl -pi -e 's/(^Version: |[<=>] )\Q$ENV{V}\E(?=\)|$)/$&~behind/g' "$1/var/lib/dpkg/status"
    done
}
