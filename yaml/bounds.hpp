#pragma once

#include <string>

namespace airgap {

inline constexpr std::size_t kMaxYamlValues = 200000;

// Reads the text once without building a tree, which would take hundreds of times its size. Throws
// Code::Config beyond `most_values`, and yaml-cpp's own exception for bad syntax.
void require_bounded_yaml(const std::string& text, const std::string& file,
                          std::size_t most_values = kMaxYamlValues);

}  // namespace airgap
