#pragma once

#include <nlohmann/json_fwd.hpp>

#include "wheelhouse/bundle/bundle_file.hpp"

namespace airgap {

// What `inspect --json` and `bundle --json` both say of a bundle.
nlohmann::json contents_of(const BundleFile& bundle);

// Adds "delta" to a command's JSON, unless the bundle is a full one.
void add_delta_key(const BundleFile& bundle, nlohmann::json& json);

// "airgap.bundle: 210 MiB for debian-12, x86_64", then the count of each kind.
std::string summary_of(const BundleFile& bundle);

void print_bundle_diff(const BundleFile& old, const BundleFile& now, bool as_json);

}  // namespace airgap
