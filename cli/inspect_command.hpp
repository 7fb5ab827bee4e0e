#pragma once

#include <nlohmann/json_fwd.hpp>

#include "wheelhouse/bundle_file.hpp"

namespace airgap {

// What `inspect --json` and `bundle --json` both say of a bundle.
nlohmann::json contents_of(const BundleFile& bundle);

// "airgap.bundle: 210 MiB for debian-12, x86_64", then the count of each kind.
std::string summary_of(const BundleFile& bundle);

}  // namespace airgap
