#include "bundler/apt/ties.hpp"

#include <algorithm>

#include "core/deb822.hpp"
#include "core/deb_ties.hpp"
#include "core/fd.hpp"

namespace airgap {
namespace {

// Most blades have none of the packages tied to a library, so bundle only the small, common ones.
constexpr std::uint64_t kLargestTieBytes = 4UL << 20;

bool is_cheap_and_likely(std::string_view paragraph) {
  const std::string name = control_field(paragraph, "Package");
  const std::string section = split(control_field(paragraph, "Section"), '/').back();
  return parse_number(control_field(paragraph, "Size")).value_or(0) <= kLargestTieBytes &&
         !has({"debug", "doc"}, section) && !name.starts_with("lib32") &&
         !name.starts_with("libx32") && !name.ends_with("-tests");
}

}  // namespace

void DebTies::add(std::string_view paragraph, std::size_t suite) {
  packages_.push_back({control_field(paragraph, "Package"), control_field(paragraph, "Version"),
                       fs::path{control_field(paragraph, "Filename")}.lexically_normal(), suite,
                       exact_dependencies(control_field(paragraph, "Pre-Depends") + "," +
                                          control_field(paragraph, "Depends"))});
  Package& package = packages_.back();
  package.is_worth_carrying = is_cheap_and_likely(paragraph);
}

std::vector<DebTies::Package> DebTies::tied_to(const Strings& wanted,
                                               const std::set<std::string>& chosen,
                                               const std::set<std::string>& basic) const {
  std::set<std::string> moving;  // "NAME=VERSION"
  std::set<std::string> names;
  for (const Package& package : packages_) {
    if (!chosen.contains(package.path)) continue;
    names.insert(package.name);
    const bool is_wanted = has(wanted, package.name);
    if (is_wanted) moving.insert(package.name + "=" + package.version);
    if (is_wanted || !basic.contains(package.path))
      moving.insert(package.ties.begin(), package.ties.end());
  }
  std::vector<Package> tied;
  for (std::size_t before = 0; before != moving.size();) {
    before = moving.size();
    for (const Package& package : packages_) {
      const auto moves = [&](const std::string& key) { return moving.contains(key); };
      const std::string key = package.name + "=" + package.version;
      if (!package.is_worth_carrying || !(moves(key) || std::ranges::any_of(package.ties, moves)) ||
          !names.insert(package.name).second) {
        continue;
      }
      tied.push_back(package);
      moving.insert(key);
      moving.insert(package.ties.begin(), package.ties.end());
    }
  }
  return tied;
}

}  // namespace airgap
