# shellcheck shell=bash
# A machine's cable to the LAN: its speed, its counters and its plug.

# shape_link INDEX RATE: limits both directions to RATE, such as 100mbit, until the machine next
# boots. The rate "off" lifts the limit.
shape_link() {
    # The bucket holds two offloaded packets, so that tbf need not cut them up.
    local queue=(tbf rate "$2" burst 128kb latency 50ms)
    [[ $2 != off ]] || queue=(noqueue)
    tc -n "$LAB_SWITCH" qdisc replace dev "port$1" root "${queue[@]}" &&
        in_network_of "$1" tc qdisc replace dev eth0 root "${queue[@]}"
}

# received_by INDEX: the bytes and the packets that its interface has counted.
received_by() { in_machine "$1" cat /sys/class/net/eth0/statistics/rx_{bytes,packets} | paste -s; }

# unplug INDEX: before a power cut, this keeps the shared kernel from closing its connections.
unplug() { ip -n "$LAB_SWITCH" link set "port$1" down; }
