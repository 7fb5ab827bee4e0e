#include "bundler/pip/parts.hpp"

#include <sys/resource.h>

#include <algorithm>

namespace airgap {
namespace {

constexpr std::ptrdiff_t kLongestWholeList = 1000;

// Each run of uv reads all of --find-links again, so parts are as large as memory allows. With no
// index to ask, a requirement takes a fifth of the room.
std::ptrdiff_t requirements_per_part(const PipList& list) {
  const rlim_t most = list.indexes.none ? 4 * kLongestWholeList : kLongestWholeList;
  rlimit open_files{};
  ::getrlimit(RLIMIT_NOFILE, &open_files);
  return static_cast<std::ptrdiff_t>(std::clamp<rlim_t>(open_files.rlim_max / 2, 1, most));
}

using ExactPins = std::multimap<std::string_view, PipRequirement>;  // By name.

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

// Resolves a part, adding as constraints only the pins that it turns out to need. Until they are
// added, uv may try unpinned versions, so building sdists is forbidden. Absent unless the pins
// decide every package.
std::optional<std::vector<PythonPackage>> resolve_under_few_pins(PipList part,
                                                                 const ExactPins& pins,
                                                                 const PipResolver& resolve) try {
  part.uv_options.emplace_back("--only-binary=:all:");
  std::set<std::string> bound;
  const auto bind = [&](const std::string& name) {
    if (!bound.insert(name).second) return;
    for (auto [pin, end] = pins.equal_range(name); pin != end; ++pin)
      part.constraints.push_back(pin->second);
  };
  for (const auto& requirement : part.requirements) bind(requirement.name);
  for (;;) {
    std::vector<PythonPackage> packages = resolve(part);
    const std::size_t before = part.constraints.size();
    for (const auto& package : packages) bind(package.name);
    if (part.constraints.size() > before) continue;
    const auto is_pinned = [&](const PythonPackage& package) {
      // A pin whose marker is false decides nothing.
      const auto [first, end] = pins.equal_range(package.name);
      return std::any_of(first, end, [&](const auto& pin) {
        return !contains(pin.second.text, ";") ||
               has(words_of(replace_all(replace_all(pin.second.text, "=", " "), ";", " ")),
                   package.version);
      });
    };
    if (std::ranges::all_of(packages, is_pinned)) return packages;
    return {};
  }
} catch (const Error& error) {
  if (error.code == Code::Interrupted) throw;
  return {};
}

}  // namespace

std::optional<std::vector<PythonPackage>> resolve_in_parts(const PipList& list,
                                                           const PipResolver& resolve) {
  if (std::ssize(list.requirements) <= kLongestWholeList) return {};
  ExactPins pins;
  PipList part{.constraints = list.constraints,
               .excluded = list.excluded,
               .indexes = list.indexes,
               .uv_options = list.uv_options};
  for (const auto& requirement : list.requirements) {
    auto constraint = as_exact_constraint(requirement);
    if (!constraint) return {};
    pins.emplace(requirement.name, std::move(*constraint));
  }
  bool binds_all = false;
  std::map<std::string, PythonPackage> found;
  for (auto first = list.requirements.begin(); first != list.requirements.end();) {
    const auto last =
        first + std::min(requirements_per_part(list), list.requirements.end() - first);
    part.requirements.assign(std::exchange(first, last), last);
    auto answer = binds_all ? std::nullopt : resolve_under_few_pins(part, pins, resolve);
    if (!answer && !std::exchange(binds_all, true)) {
      for (const auto& [name, pin] : pins) part.constraints.push_back(pin);
    }
    for (const auto& package : answer ? std::move(*answer) : resolve(part)) {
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
