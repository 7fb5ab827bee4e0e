#include "wheelhouse/mirror/misses.hpp"

#include <algorithm>
#include <cctype>

#include "core/fd.hpp"
#include "core/json.hpp"
#include "wheelhouse/mirror/model_path.hpp"
#include "wheelhouse/mirror/registry_path.hpp"
#include "wheelhouse/store/manifest.hpp"
#include "wheelhouse/store/origin_path.hpp"

namespace airgap {

AIRGAP_JSON_FIELDS(Miss, path, kind, name)

namespace {

bool is_plain_url(const std::string& text) {
  return is_web_url(text) && is_word(text, "-._~:/?=&%+,@!*()[]");
}

}  // namespace

std::string Miss::shown_path() const {
  return is_plain_url(path) ? path : percent_encode_path(path);
}

Miss classify_miss(const std::string& path, const std::string& kind) {
  if (const auto asked = RegistryPath::parse(path); asked && kind == "images") {
    const auto image = asked->image();
    return image ? Miss{path, kind, image->text()} : Miss{path};
  }

  if (kind == "files" || kind == "git") {
    // The machine that bundles would fetch it, so a client may name no address there.
    const bool is_named =
        can_stand_in_for(path) && !contains(path, "localhost") && is_plain_url(path);
    return is_named ? Miss{path, kind, path} : Miss{path};
  }
  if (kind == "models" || kind == "datasets") {
    const std::string entry = model_entry_for(path);
    return entry.empty() ? Miss{path} : Miss{path, hub_list_for(path), entry};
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

void MissLog::resume_after(std::string_view text) {
  const LoggedMisses logged = parse(text);
  const std::scoped_lock lock{mutex_};
  named_ = unnamed_ = {};
  for (const Miss& miss : logged.misses) (miss.name.empty() ? unnamed_ : named_).insert(miss.path);
  is_full_ = logged.is_full;
}

void MissLog::record(const Miss& miss) {
  constexpr std::size_t kMaxPathBytes = 512;
  if (miss.path.size() > kMaxPathBytes) return;
  const std::scoped_lock lock{mutex_};
  std::set<std::string>& seen = miss.name.empty() ? unnamed_ : named_;
  if (seen.contains(miss.path)) return;
  if (seen.size() < (miss.name.empty() ? kMostUnnamed : kMostNamed)) {
    seen.insert(miss.path);
    write_all(fd_, dump(miss) + "\n", "the log of misses");
  } else if (!std::exchange(is_full_, true)) {
    write_all(fd_, dump({{"full", true}}) + "\n", "the log of misses");
  }
}

LoggedMisses MissLog::parse(std::string_view text) {
  std::set<Miss> misses;
  bool is_full = false;
  for (const auto& line : lines_of(text)) {
    const Json json = Json::parse(line, nullptr, false);
    if (json.contains("path")) misses.insert(json.get<Miss>());
    is_full = is_full || json.contains("full");
  }
  return {{misses.begin(), misses.end()}, is_full};
}

}  // namespace airgap
