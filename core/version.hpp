#pragma once

#include <compare>

#include "core/text.hpp"

namespace airgap {

// Numbers with dots between them, such as 3.10 or 1.34.3.
struct Version {
  std::vector<int> numbers;

  // Absent when the text holds anything else.
  static std::optional<Version> parse(std::string_view text);
  // "2.36-9+deb12u1" gives 2.36.
  static Version at_start_of(std::string_view text);

  std::string text() const;
  auto operator<=>(const Version&) const = default;
};

// "3.10.4rc1" gives "3.10", and "3" gives "3.0".
std::string major_minor(std::string_view version);

}  // namespace airgap
