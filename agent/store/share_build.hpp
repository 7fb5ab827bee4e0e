#pragma once

#include "wheelhouse/store/manifest.hpp"
#include "wheelhouse/store/store.hpp"

namespace airgap {

// Equal lists have equal names. Throws Code::BundleDamaged unless the files fit in one folder.
std::string share_id_of(const std::vector<SharedFile>& files);

// Fills `folder` with hard links to the store's blobs. A new folder appears whole; one that is
// there is mended in place, as pods may have it mounted.
void build_share(const std::vector<SharedFile>& files, const Store& store, const fs::path& folder);
void remove_share(const fs::path& folder);

}  // namespace airgap
