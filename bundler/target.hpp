#pragma once

#include "bundler/request.hpp"
#include "core/version.hpp"

namespace airgap {

// Checks the request's target, and fills in its OS, architecture and glibc from `locked` if there
// is one, or else from this machine. Python is left as the user gave it: conda may yet decide it.
Target settle_target(const BundleRequest& request, const Target* locked);

// "3.11": that of this machine's python3. Throws Code::Config when there is none.
std::string this_python(const Origin& target_origin);

// The OS that has this codename, such as "debian-12"; empty when it is not known.
std::string os_with_codename(std::string_view codename);

}  // namespace airgap
