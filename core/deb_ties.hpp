#pragma once

#include "core/text.hpp"

namespace airgap {

// "NAME=VERSION" for each "NAME (= VERSION)" of a deb's Depends field that has no alternative.
inline Strings exact_dependencies(std::string_view depends) {
  Strings ties;
  for (const auto& relation : split(depends, ',')) {
    const std::size_t mark = relation.find("(=");
    if (mark == std::string::npos || contains(relation, "|")) continue;
    const std::string name{trim(relation.substr(0, std::min(mark, relation.find(':'))))};
    ties.push_back(name + "=" + std::string{trim(relation.substr(mark + 2), " \t\n)")});
  }
  return ties;
}

}  // namespace airgap
