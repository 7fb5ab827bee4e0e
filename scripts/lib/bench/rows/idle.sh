# shellcheck shell=bash

# Takes what the playbook keeps from what the setup in "output" wrote, so that the two cannot differ.
write_inventory() {
    local index kept
    jq -r '.nodes[0].changes[].path // empty' output | grep ^/etc/ | sort -u >paths
    mapfile -t kept <paths
    for index in "${RACK[@]}"; do
        mkdir -p "files/$(address_of "$index")"
        in_machine "$index" tar -C / --no-recursion -cf - "${kept[@]#/}" | tar -C "files/$(address_of "$index")" -xf -
    done
    addresses_of "${RACK[@]}" >inventory
    find "files/$(address_of 1)" -type f -printf '{"path": "/%P", "mode": "0%m"}\n' | jq -s '{kept: .}' >kept.json
    cp "$BENCH_LIB/playbook.yml" .
    cat >ansible.cfg <<TEXT
[defaults]
forks = $BLADES
inventory = inventory
interpreter_python = /usr/bin/python3
[ssh_connection]
pipelining = true
ssh_args = -F $PWD/ssh_config -o ControlMaster=auto -o ControlPersist=60s
control_path = $PWD/%%h
TEXT
}

close_ansible_connections() {
    local address
    for address in $(addresses_of "${RACK[@]}"); do must ssh -F /dev/null -S "$PWD/$address" -O exit "$address"; done
}

row_idle() {
    local run
    provide_python_peers
    lay_wheels "$WHEELS_MIB"
    bundle_wheels
    bare_rack "$BLADES"
    must "${SETUP[@]}"
    write_inventory
    write_ssh_config
    shape_rack "$LINK_MBIT"
    for ((run = 1; run <= RUNS; run++)); do
        timed_on_rack ssh to_each_blade ssh -F ssh_config '{}' sudo true
        timed_on_rack setup "${SETUP[@]}"
        require_unchanged
    done

    install_on_rack python
    timed_on_rack ansible "${ON_HEAD[@]}" env ANSIBLE_CONFIG=ansible.cfg ANSIBLE_HOME="$PWD/home" \
        "$PYTHON_PEERS/ansible-playbook" playbook.yml
    (($(grep -cE 'ok=2 +changed=0 +unreachable=0 +failed=0 +skipped=0' output) == BLADES)) ||
        die "Ansible did not find every blade in order: $(tail -n "$((BLADES + 2))" output)"
    close_ansible_connections
    require_delivered
    judge "$BLADES blades" s setup 'Ansible, run once' ansible --times-faster 10
    judge "$BLADES blades" s setup 'ssh sudo true' ssh --at-most 2
    note "$("$PYTHON_PEERS/ansible-playbook" --version </dev/null 2>&1 | grep ^ansible-playbook) kept" \
        "$(jq '.kept | length' kept.json) files and the mirror's service"
}
