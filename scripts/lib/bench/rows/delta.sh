# shellcheck shell=bash

# change_wheel VERSION
change_wheel() {
    rm -f wheels/changing*
    helper make_wheels wheels changing "$1" 1 $((CHANGED_MIB * 2 ** 20))
}

# index_blobs BUNDLE: the hashes of its index pages and of the metadata files that they link to.
index_blobs() {
    tar -xOf "$1" --occurrence manifest.json |
        jq -r '.routes[] | select(.path | test("^/pypi/simple/|[.]whl[.]metadata$")) | .blob.sha256' | sort -u
}

# Writes what a delta may hold, as bare bytes and as a tar file. The delta itself is not consulted.
write_allowance() {
    local members
    mapfile -t members < <({
        comm -13 <(index_blobs old.bundle) <(index_blobs new.bundle)
        sha256sum wheels/changing* | cut -c1-64
    } | sed 's|^|blobs/sha256/|')
    members+=(manifest.json manifest.sha256)
    rm -rf allowed
    mkdir allowed
    tar -C allowed -xf new.bundle "${members[@]}"
    find allowed -type f -exec cat {} + >allowed.bytes
    # One block, in which a delta names its base.
    truncate -s 512 allowed/delta.json
    tar -C allowed --format ustar --blocking-factor 1 -cf allowed.tar delta.json "${members[@]}"
}

read_counters() {
    local index
    for index in "${RACK[@]}"; do received_by "$index"; done
}

# counted FILE COMMAND...: writes the bytes and packets that each blade received meanwhile.
counted() {
    read_counters >before
    "${@:2}"
    read_counters | paste before - | awk '{ print $3 - $1, $4 - $2 }' >"$1"
}

# Of lines with bytes and packets: the most bytes, without each packet's Ethernet, IP and TCP header.
most_payload() { awk '{ print $1 - 66 * $2 }' | sort -n | tail -n 1; }

row_delta() {
    local run
    lay_wheels "$WHEELS_MIB"
    change_wheel 0
    bundle_wheels
    cp airgap.bundle old.bundle
    bare_rack "$BLADES"
    must "${SETUP[@]}"
    for ((run = 1; run <= RUNS; run++)); do
        change_wheel "$run"
        bundle_wheels -o new.bundle
        write_allowance
        must "$SKY" bundle -f bundle.yaml --since old.bundle -o airgap.bundle
        [[ $(id_of airgap.bundle) == "$(id_of new.bundle)" ]] || die "the delta has another manifest than the whole bundle"
        record delta "$(stat -c %s airgap.bundle)"
        record allowed "$(stat -c %s allowed.tar)"

        counted by-update must "${SETUP[@]}"
        require_delivered
        counted by-idle must "${SETUP[@]}"
        require_unchanged
        counted by-copy plain_copy copy-seconds allowed.bytes
        paste by-update by-idle | awk '{ print $1 - $3, $2 - $4 }' >by-change
        record received "$(sort -n by-change | tail -n 1 | cut -d' ' -f1)"
        record copied "$(sed -n '1s/ .*//p' by-copy)"
        mv new.bundle old.bundle
    done
    judge "the delta's size" B delta 'tar of its due' allowed --at-most 1
    judge 'most that a blade received' B received 'copy of its due' copied --at-most 1
    note "last run: the wheel has $(stat -c %s wheels/changing*) B, and the manifest and pages bring it to" \
        "$(stat -c %s allowed.bytes) B;"
    note "without packet headers, a blade received at most $(most_payload <by-change) B and the copy" \
        "$(sed -n 1p by-copy | most_payload) B"
}
