# shellcheck shell=bash

# peak_of SERIES COMMAND...
peak_of() {
    must "${WITH_PEAK[@]}" "${@:2}"
    record "$1" "$(<peak)"
}

row_memory() {
    local run
    head -c "${LARGE_MIB}M" /dev/urandom >weights.bin
    printf 'bundle: {files: [weights.bin]}\ncache_dir: cache\n' >airgap.yaml
    write_ssh_config
    for ((run = 1; run <= RUNS; run++)); do
        bare_rack 1
        peak_of tar sh -c 'tar cf - weights.bin | cat >/dev/null'
        peak_of sha256sum sha256sum weights.bin
        cut -c1-64 output >expected
        peak_of ssh "${ON_HEAD[@]}" sh -c "exec ssh -F ssh_config $(address_of 1) 'cat >/dev/null' <weights.bin"

        rm -f airgap.bundle airgap.lock
        peak_of bundle "$SKY" bundle
        peak_of verify "$SKY" verify airgap.bundle
        watch_agents
        peak_of setup "${SETUP[@]}"
        [[ $("${ON_HEAD[@]}" curl -fsS --noproxy '*' "$(address_of 1):7480/files/weights.bin" |
            openssl dgst -sha256 -r) == "$(<expected) "* ]] ||
            die "the blade's mirror serves other bytes than were bundled"
        record_agents session mirror
    done
    judge bundle MB bundle tar tar --under 100
    judge verify MB verify sha256sum sha256sum --under 100
    judge 'node setup' MB setup ssh ssh --under 100
    judge 'the agent, receiving' MB session ssh ssh --under 40
    judge 'the agent, as the mirror' MB mirror tar tar --under 40
}
