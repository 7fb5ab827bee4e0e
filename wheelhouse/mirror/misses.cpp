#include "wheelhouse/mirror/misses.hpp"

#include <algorithm>
#include <cctype>

#include "core/fd.hpp"
#include "core/json.hpp"
#include "wheelhouse/mirror/model_path.hpp"
#include "wheelhouse/mirror/registry_path.hpp"
#include "wheelhouse/store/manifest.hpp"

namespace airgap {

AIRGAP_JSON_FIELDS(Miss, path, kind, name)

Miss classify_miss(const std::string& path, const std::string& kind) {
  if (const auto asked = RegistryPath::parse(path); asked && kind == "images") {
    const auto image = asked->image();
    return image ? Miss{path, kind, image->text()} : Miss{path};
  }
  if (kind == "models") {
    const std::string entry = model_entry_for(path);
    return entry.empty() ? Miss{path} : Miss{path, kind, entry};
  }
  const std::string file = path.substr(path.rfind('/') + 1);
  std::string name;
  if (kind == "pip" && path.starts_with(kPythonIndexPath)) {
    name = trim(std::string_view{path}.substr(kPythonIndexPath.size()), "/");
  } else if (kind == "apt" && file.ends_with(".deb")) {
    name = file.substr(0, file.find('_'));
  } else if (kind == "conda" && (file.ends_with(".conda") || file.ends_with(".tar.bz2"))) {
    Strings parts = split(file, '-');  // NAME-VERSION-BUILD
    parts.resize(parts.size() - std::min<std::size_t>(2, parts.size()));
    name = join(parts, "-");
  }
  // Any client can ask for any path, and the name may end up in airgap.yaml.
  if (!is_word(name, "-_.+") || !is_word(name.substr(0, 1), "_")) return {path};
  return {path, kind, name};
}

bool is_optional_probe(std::string_view path) {
  const std::string_view file = path.substr(path.rfind('/') + 1);
  if (path.starts_with("/conda/")) {
    return file != "repodata.json" && !file.ends_with(".conda") && !file.ends_with(".tar.bz2");
  }
  if (path.starts_with("/apt/")) {
    // apt asks for InRelease first, so an absent suite is still logged once.
    return file == "Release" || file == "Release.gpg" || contains(path, "/i18n/") ||
           contains(path, ".diff/") || contains(path, "/by-hash/");
  }
  return path == "/favicon.ico";
}

void MissLog::record(const Miss& miss) {
  constexpr std::size_t kMaxMisses = 10000;
  constexpr std::size_t kMaxPathBytes = 512;
  if (miss.path.size() > kMaxPathBytes) return;
  const std::scoped_lock lock{mutex_};
  if (seen_.size() >= kMaxMisses || !seen_.insert(miss.path).second) return;
  write_all(fd_, dump(miss) + "\n", "the log of misses");
}

std::vector<Miss> MissLog::parse(std::string_view text) {
  std::set<Miss> misses;
  for (const auto& line : lines_of(text)) {
    const Json json = Json::parse(line, nullptr, false);
    if (json.is_object() && json.contains("path")) misses.insert(json.get<Miss>());
  }
  return {misses.begin(), misses.end()};
}

}  // namespace airgap
