# shellcheck shell=bash
# How large the work is. BENCH_QUICK=1 takes the second value of each, and BENCH_NAME sets one.

OTHER_SIZES=''

# size NAME VALUE QUICK_VALUE
size() {
    local override=BENCH_$1 value=$2
    [[ -z ${BENCH_QUICK:-} ]] || value=$3
    value=${!override:-$value}
    [[ $value == "$2" ]] || OTHER_SIZES+=" $1=$value"
    declare -g "$1=$value"
}

size BLADES 16 4
size LINK_MBIT 100 100
size WHEELS_MIB real 12 # A number stands for generated wheels.
size GRACE_SECONDS 120 3 # For a setup to give up on a dead blade, once the others are done.
size UPDATE_BLADES 64 5
size UPDATE_MIB 64 4
size UPDATE_MBIT 20 20
size COLD_PIP 'ray[default] skypilot[kubernetes]' requests
size LARGE_MIB 2048 128
size MIRROR_SECONDS 5 1
size CHANGED_MIB 8 1
size SCALE_MIB 5120 100
size SCALE_ARTIFACTS 20000 200
size CHART_MIB 48 6
