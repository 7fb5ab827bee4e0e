#include "bundler/pip/parts.hpp"

#include <algorithm>

namespace airgap {
namespace {

constexpr std::ptrdiff_t kRequirementsPerPart = 500;

// "NAME==VERSION" with its marker, and without the extras, which a constraint cannot have.
std::optional<PipRequirement> as_exact_constraint(const PipRequirement& requirement) {
  const std::string_view text = requirement.text;
  const std::string_view spec = text.substr(0, text.find(';'));
  const std::size_t mark = spec.find("==");
  if (mark == std::string_view::npos || !is_word(spec.substr(0, mark), "-_.[], ") ||
      !is_word(trim(spec.substr(mark + 2)), "-_.+!")) {
    return {};
  }
  return PipRequirement{.text = requirement.name + std::string{text.substr(mark)},
                        .origin = requirement.origin};
}

}  // namespace

std::optional<std::vector<PythonPackage>> resolve_in_parts(
    const PipList& list, const std::function<std::vector<PythonPackage>(const PipList&)>& resolve) {
  if (std::ssize(list.requirements) <= 2 * kRequirementsPerPart) return {};
  PipList part{.constraints = list.constraints,
               .excluded = list.excluded,
               .indexes = list.indexes,
               .uv_options = list.uv_options};
  for (const auto& requirement : list.requirements) {
    auto constraint = as_exact_constraint(requirement);
    if (!constraint) return {};
    part.constraints.push_back(std::move(*constraint));
  }
  std::map<std::string, PythonPackage> found;
  for (auto first = list.requirements.begin(); first != list.requirements.end();) {
    const auto last = first + std::min(kRequirementsPerPart, list.requirements.end() - first);
    part.requirements.assign(std::exchange(first, last), last);
    for (const auto& package : resolve(part)) {
      if (found.try_emplace(package.name, package).first->second.version != package.version)
        return {};
    }
  }
  std::vector<PythonPackage> packages;
  packages.reserve(found.size());
  for (auto& [name, package] : found) packages.push_back(std::move(package));
  return packages;
}

}  // namespace airgap
