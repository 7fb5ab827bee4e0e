#pragma once

#include "core/platform.hpp"
#include "wheelhouse/store/blob_source.hpp"

namespace airgap {

// How well a wheel suits the target, in pip's order: greater is better. Absent when the target
// cannot install it.
std::optional<std::vector<int>> wheel_rank(std::string_view file_name, const Target& target);

bool is_pure_wheel(std::string_view file_name);

// The text of the wheel's METADATA.
std::string wheel_metadata(const OpenBlob& wheel, std::string_view file_name);

}  // namespace airgap
