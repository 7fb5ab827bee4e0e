#include "bundler/pip/wheel.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bundler/archive.hpp"
#include "bundler/target.hpp"
#include "core/version.hpp"

namespace airgap {
namespace {

// The target's "PYTHON-ABI" pairs, best first.
Strings interpreter_tags(int minor) {
  // Before 3.8 the ABI's name told of the allocator.
  Strings tags{fmt::format("cp3{0}-cp3{0}{1}", minor, minor < 8 ? "m" : ""),
               fmt::format("cp3{}-abi3", minor), fmt::format("cp3{}-none", minor)};
  for (int older = minor - 1; older >= 2; --older) tags.push_back(fmt::format("cp3{}-abi3", older));
  tags.insert(tags.end(), {fmt::format("py3{}-none", minor), "py3-none"});
  for (int older = minor - 1; older >= 0; --older) tags.push_back(fmt::format("py3{}-none", older));
  return tags;
}

// The glibc minor version that the platform needs; 1 for plain Linux and 0 for any.
std::optional<int> platform_rank(std::string_view platform, const Target& target) {
  if (platform == "any") return 0;
  if (!platform.ends_with("_" + target.arch)) return {};
  platform.remove_suffix(target.arch.size() + 1);
  if (platform == "linux") return 1;
  std::optional<std::uint64_t> needed;
  if (platform == "manylinux1") needed = 5;
  if (platform == "manylinux2010") needed = 12;
  if (platform == "manylinux2014") needed = 17;
  if (platform.starts_with("manylinux_2_")) needed = parse_number(platform.substr(12));
  if (!needed || std::cmp_greater(*needed, Version::at_start_of(target.glibc).numbers.at(1)))
    return {};
  return static_cast<int>(*needed);
}

}  // namespace

std::optional<std::vector<int>> wheel_rank(std::string_view file_name, const Target& target) {
  if (!file_name.ends_with(".whl")) return {};
  const Strings parts = split(file_name.substr(0, file_name.size() - 4), '-');
  if (parts.size() < 5) return {};
  const auto tags_at = [&](std::ptrdiff_t from_end) {
    return split(*(parts.rbegin() + from_end), '.');
  };

  std::optional<int> platform;
  for (const auto& tag : tags_at(0)) platform = std::max(platform, platform_rank(tag, target));
  const Strings supported = interpreter_tags(Version::at_start_of(target.python).numbers.at(1));
  const auto interpreter = std::ranges::find_if(supported, [&](const std::string& pair) {
    const Strings tags = split(pair, '-');
    return has(tags_at(2), tags[0]) && has(tags_at(1), tags[1]);
  });
  if (!platform || interpreter == supported.end()) return {};
  const std::vector<int> build = Version::at_start_of(parts.size() > 5 ? parts[2] : "").numbers;
  return {{*platform > 0 ? 1 : 0, static_cast<int>(supported.end() - interpreter), *platform,
           build.empty() ? -1 : build[0]}};
}

bool is_pure_wheel(std::string_view file_name) { return file_name.ends_with("-none-any.whl"); }

std::string wheel_metadata(const OpenBlob& wheel, std::string_view file_name) {
  std::string text;
  const auto is_metadata = [](std::string_view name) {
    return name.ends_with(".dist-info/METADATA") && std::ranges::count(name, '/') == 1;
  };
  if (!read_member(wheel, file_name, is_metadata, [&](std::string_view bytes) { text += bytes; })) {
    throw Error{Code::Unsupported, fmt::format("the wheel '{}' has no METADATA", file_name),
                "build it again, or choose another version"};
  }
  return text;
}

}  // namespace airgap
