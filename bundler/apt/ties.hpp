#pragma once

#include <set>

#include "core/text.hpp"

namespace airgap {

// Packages of one source often depend on each other's exact version. When apt upgrades one of them
// on a blade, it must upgrade the others that the blade has, or remove them.
class DebTies {
 public:
  void add(std::string_view paragraph, std::size_t suite);  // Each of the indexes' paragraphs.

  struct Package {
    std::string name, version, path;
    std::size_t suite = 0;
    Strings ties;  // "NAME=VERSION"
    bool is_worth_carrying = false;
  };
  // The packages that are tied to what installing `wanted` may upgrade. `chosen` are the paths of
  // its whole closure, and `basic` those that every system has. Their other dependencies are not
  // needed: a blade that has one of them has those too.
  std::vector<Package> tied_to(const Strings& wanted, const std::set<std::string>& chosen,
                               const std::set<std::string>& basic) const;

 private:
  std::vector<Package> packages_;
};

}  // namespace airgap
