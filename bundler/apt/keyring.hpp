#pragma once

#include <string>
#include <string_view>

namespace airgap {

// OpenPGP public keys as plain packets, from either those or ASCII armor. Empty when it is neither.
std::string binary_keys(std::string_view content);

std::string armored_keys(std::string_view binary);

}  // namespace airgap
