#pragma once

#include "settings/draft.hpp"
#include "settings/wishes.hpp"

namespace airgap {

// Each setting is a pure function in a file of its own. plan.cpp lists them in order.
using Setting = void(const Facts& facts, const Wishes& wishes, Draft& draft);

Setting plan_clock, plan_nofile, plan_proxy, plan_dns, plan_hosts, plan_ntp, plan_fuse,
    plan_mirror_service, plan_python_clients, plan_conda_client, plan_apt_client, plan_runtime,
    plan_packages;

// The wished peers, with what a silent one lacks filled in from the last setup.
std::vector<Peer> known_peers(const Facts& facts, const Wishes& wishes);

}  // namespace airgap
