#include "core/version.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

namespace airgap {

std::optional<Version> Version::parse(std::string_view text) {
  Version version = at_start_of(text);
  if (!parse_number(split(text, '.').back()) || version.numbers.size() != split(text, '.').size())
    return {};
  return version;
}

Version Version::at_start_of(std::string_view text) {
  Version version;
  for (const auto& part : split(text.substr(0, text.find_first_not_of("0123456789.")), '.')) {
    const auto number = parse_number(part);
    if (!number || !std::in_range<int>(*number)) break;
    version.numbers.push_back(static_cast<int>(*number));
  }
  return version;
}

std::string Version::text() const { return fmt::to_string(fmt::join(numbers, ".")); }

std::string major_minor(std::string_view version) {
  Version found = Version::at_start_of(version);
  found.numbers.resize(2);
  return found.text();
}

}  // namespace airgap
