#pragma once

#include "agent/store/content.hpp"
#include "settings/engine/change.hpp"

namespace airgap {

// What must hold before anything changes. Each throws when it does not.

void check_target(const Facts& facts, const Target& target);

// An OCI image layout keeps blobs at the same paths as a store, so we would delete them as unused.
bool is_image_layout(const fs::path& folder);
void check_store(const Facts& facts, const Wishes& wishes);
void check_servers(const Wishes& wishes);
void check_mirror_port(const Facts& facts, const Wishes& wishes);
void check_disk_space(const Facts& facts, const Wishes& wishes, const Content& content,
                      const std::vector<Change>& changes);

// What must stay free on the file system that holds `real`.
std::uint64_t reserve_bytes(const Facts& facts, const Wishes& wishes, const fs::path& real);

}  // namespace airgap
