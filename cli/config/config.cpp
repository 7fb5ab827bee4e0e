#include "cli/config/config.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/config/trust.hpp"
#include "core/files.hpp"
#include "core/process.hpp"
#include "core/version.hpp"
#include "yaml/value.hpp"

namespace airgap {
namespace {

constexpr std::uint64_t kConfigFormat = 1;
constexpr std::uintmax_t kMaxConfigBytes = 4UL << 20;

void check_version(const YamlValue& version) {
  if (!version || version.number(1, 1000000) <= kConfigFormat) return;
  throw Error{
      Code::Config,
      version.origin().says(fmt::format("version is {}; this sky-airgap reads up to version {}",
                                        version.text(), kConfigFormat)),
      "upgrade sky-airgap"};
}

std::string dotted_version(const YamlValue& value, const char* example) {
  if (!value) return {};
  const std::size_t parts = Version::parse(value.text()).value_or(Version{}).numbers.size();
  if (parts < 2 || parts > 3) {
    throw value.fault(fmt::format("is '{}'", value.text()),
                      fmt::format("write a version such as \"{}\"", example));
  }
  return value.text();
}

void read_target(const YamlValue& section, BundleRequest& request) {
  section.allow_only({"os", "arch", "python", "glibc", "apt_sources"});
  if (section) request.target_origin = section.origin();
  if (const auto& os = section["os"]) {
    request.target.os = lower(os.text());
    if (!is_word(request.target.os, "-._") || !contains(request.target.os, "-")) {
      throw os.fault(fmt::format("is '{}'", os.text()),
                     "write ID-VERSION_ID from the blades' /etc/os-release, such as ubuntu-24.04");
    }
  }
  if (const auto& arch = section["arch"]) {
    const auto known = canonical_arch(lower(arch.text()));
    if (!known) throw arch.fault(fmt::format("is '{}'", arch.text()), "write x86_64 or aarch64");
    request.target.arch = *known;
  }
  request.target.python = dotted_version(section["python"], "3.10");
  request.target.glibc = dotted_version(section["glibc"], "2.39");
  request.apt_sources = wanted_in(section["apt_sources"]);
}

void read_lists(const YamlValue& root, Config& config) {
  const YamlValue& section = root["bundle"];
  Strings keys{"skypilot", "tasks"};
  for (const auto& [key, list] : kBundleLists) keys.insert(keys.end() - 2, key);
  section.allow_only(keys);
  for (const auto& [key, list] : kBundleLists) {
    const bool is_of_hub = list == &BundleRequest::models || list == &BundleRequest::datasets;
    config.bundle.*list = (is_of_hub ? models_in : wanted_in)(section[key]);
  }
  read_skypilot(section, config);
}

// Each package under `install` is also added to the bundle.
void read_install(const YamlValue& section, Config& config) {
  section.allow_only({"apt", "runtime"});
  for (const YamlValue* item : section["apt"].items()) {
    const std::string& name = item->text();
    // To apt, a final dash asks for removal.
    if (!is_word(name, "-+.=:~") || !is_word(name.substr(0, 1), "") || name.ends_with('-')) {
      throw item->fault(fmt::format("has '{}', which is no package name", name),
                        "write one NAME or NAME=VERSION for each item");
    }
    add_once(config.wishes.install_apt, lower(name));
    WantedList& bundled = config.bundle.apt;
    if (std::ranges::none_of(bundled,
                             [&](const Wanted& w) { return lower(w.text) == lower(name); })) {
      bundled.push_back({lower(name), item->origin()});
    }
  }
  const YamlValue& runtime = section["runtime"];
  config.bundle.runtime = config.wishes.install_python_runtime = runtime && runtime.flag();
}

fs::path default_cache_dir() {
  return fs::path{environment_value("XDG_CACHE_HOME").value_or(home_directory() / ".cache")} /
         "sky-airgap";
}

}  // namespace

WantedList wanted_in(const YamlValue& list) {
  WantedList wanted;
  for (const YamlValue* item : list.items()) {
    wanted.push_back({std::string{trim(item->text())}, item->origin()});
  }
  return wanted;
}

Config Config::load(const fs::path& file) {
  if (!fs::is_regular_file(file)) {
    throw Error{Code::Config, fmt::format("there is no file '{}'", file.string()),
                "run 'sky-airgap init' to write one, or name yours with -f"};
  }
  if (fs::file_size(file) > kMaxConfigBytes) {
    throw Error{Code::Config, fmt::format("'{}' is larger than 4 MiB", file.string()),
                "check that -f names your airgap.yaml"};
  }
  return parse(read_file(file), file);
}

Config Config::parse(std::string_view bytes, const fs::path& file) {
  const YamlValue root = YamlValue::parse(decode_text(bytes), file);
  check_version(root["version"]);
  root.allow_only({"version", "target", "bundle", "cache_dir", "store_dir", "keep_free",
                   "mirror_port", "mirror_https", "relay_port", "trust", "head", "ssh", "nodes",
                   "settings", "install", "kubernetes"});
  Config config{.file = file, .bundle = {.target_origin = {file}}};
  config.bundle.base_dir = fs::absolute(file).parent_path().lexically_normal();
  config.cache_dir =
      root["cache_dir"] ? config.local_path(root["cache_dir"].text()) : default_cache_dir();
  for (const YamlValue* key : root["trust"].items()) {
    config.trust.push_back(
        read_public_key(key->text(), config.local_path(key->text()), key->origin()));
  }
  config.bundle.mirror_https = root["mirror_https"] && root["mirror_https"].flag();
  read_target(root["target"], config.bundle);
  read_lists(root, config);
  read_install(root["install"], config);
  read_nodes(root, config);
  read_wishes(root, config);
  read_kubernetes(root["kubernetes"], config);
  return config;
}

bool Config::wants_bundle() const {
  return bundle.runtime || bundle.kubernetes || sky ||
         std::ranges::any_of(kBundleLists,
                             [&](const auto& list) { return !(bundle.*list.second).empty(); });
}

fs::path Config::local_path(const std::string& written) const {
  return (bundle.base_dir / expand_home(written)).lexically_normal();
}

}  // namespace airgap
