# shellcheck shell=bash disable=SC2016
# Where the blades cannot reach each other, or are not to.

isolate() {
    local index
    for index in "${BLADES[@]}"; do bridge -n "$LAB_SWITCH" link set dev "port$index" isolated "$1"; done
}

boot_bare "${BLADES[@]}"
shape_all 40mbit
isolate on
works 'walled in, bare blades get the agent from the head' 'could not get the agent from.*so the head sends it' \
    node setup --dry-run --verbose
shape_all off
new_content
run_setup
judge 'with the blades walled in, all comes over SSH' reports 0 'all(.content | .from_head == $size and .from_peers == 0)'
judge 'the report says why that was slower' reports 0 'any(.notes[] | test("could not reach its peers.*allow TCP port 7481"))'
judge 'each serves the right bytes' serves 1 2 3 4
isolate off

write_config 'relay_port: 0'
new_content
run_setup
judge 'relay_port: 0 keeps all within SSH, with no complaint' reports 0 'all(.content.from_head == $size and .notes == [])'
write_config
