#pragma once

#include "settings/wishes.hpp"

namespace airgap {

// What must not go through a proxy. Several clients know no address ranges, so every node is also
// listed literally.
Strings direct_hosts(const std::vector<Peer>& peers, const Wishes& wishes);

}  // namespace airgap
