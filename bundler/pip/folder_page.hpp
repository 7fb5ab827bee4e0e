#pragma once

#include "bundler/depot.hpp"
#include "bundler/pip/list.hpp"

namespace airgap {

// A folder's files as a page for --find-links. uv learns a local wheel's hash by unpacking all of
// it into its cache, so the page has the hash of each wheel that `list` names.
std::string page_of_folder(const fs::path& folder, const PipList& list, Depot& depot);

}  // namespace airgap
