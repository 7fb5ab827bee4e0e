#include "settings/wishes.hpp"

#include "core/json.hpp"

namespace airgap {

AIRGAP_JSON_EVERY_FIELD(extern, Peer, address, names, host)
AIRGAP_JSON_EVERY_FIELD(extern, Wishes, nofile, proxy, no_proxy, dns, ntp, hosts, fuse, set_clock,
                        turned_off, install_apt, install_python_runtime, store_dir, keep_free_bytes,
                        mirror_port, head, builds_cluster, cluster_ranges, peers, is_head, address,
                        inotify, head_apt, host_ips, login_home)

}  // namespace airgap
