#pragma once

#include <nlohmann/json_fwd.hpp>

#include "wheelhouse/bundle/bundle_file.hpp"

namespace airgap {

// A CycloneDX 1.6 document with a component for each artifact. It holds no time, so one bundle
// always gives the same one.
nlohmann::json cyclonedx_of(const BundleFile& bundle);

}  // namespace airgap
