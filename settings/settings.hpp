#pragma once

#include "settings/draft.hpp"
#include "settings/wishes.hpp"

namespace airgap {

// Each setting is a pure function in a file of its own. plan.cpp lists them in order.
using Setting = void(const Facts& facts, const Wishes& wishes, Draft& draft);

Setting plan_clock, plan_nofile, plan_proxy, plan_dns, plan_hosts, plan_ntp, plan_fuse,
    plan_mirror_service, plan_python_clients, plan_conda_client, plan_apt_client, plan_runtime,
    plan_runtime_unit, plan_containerd, plan_k3s, plan_kubelet, plan_pod_clients, plan_packages;
Setting plan_shared_files, note_rivals;

// What several settings share.

// The wished peers, with what a silent one lacks filled in from the last setup.
std::vector<Peer> known_peers(const Facts& facts, const Wishes& wishes);

std::vector<std::pair<std::string, std::string>> proxy_variables(const Facts& facts,
                                                                 const Wishes& wishes);
std::string apt_proxy_options(const std::string& proxy);
std::string conda_options(const Offer& offer, const Wishes& wishes, const std::string& mirror);
std::string apt_options(const Offer& offer, const Wishes& wishes, const std::string& mirror);

// Only a runtime that runs is restarted; one that is being installed starts with the new files.
void restart_runtime(const Facts& facts, const std::string& unit, Draft& draft);
// Empty when `current` can stay.
std::string sandbox_image_to_set(const Facts& facts, const Wishes& wishes,
                                 const std::string& current, Draft& draft);
bool write_pod_resolver(const Facts& facts, const Wishes& wishes, Draft& draft);

}  // namespace airgap
