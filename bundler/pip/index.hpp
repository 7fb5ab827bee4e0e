#pragma once

#include "bundler/environment.hpp"
#include "bundler/supply.hpp"

namespace airgap {

// The name of the pinned wheel's file.
std::string wheel_file_name(const Pin& pin);

// Adds a PEP 503 index of these wheels, with PEP 658 metadata files.
void publish_python_index(const std::vector<const Pin*>& pins, Supply& supply, Depot& depot,
                          Manifest& manifest);

// Under mirror_https, adds the pages of each index that a list names, with its own wheels alone.
void publish_python_origins(const std::vector<const Section*>& sections, Supply& supply,
                            Depot& depot, Manifest& manifest);

// Adds the pages and metadata files that the index of an older lock had, as far as the wheels of
// `manifest` tell.
void recall_python_index(const Answers& old, const Manifest& manifest, const BlobSource& blobs,
                         std::set<Blob>& pages);

}  // namespace airgap
