#include "settings/containers/containerd_config.hpp"

#include <fmt/format.h>

#include <deque>

#include "core/error.hpp"
#include "settings/neighbours/config_files.hpp"

namespace airgap {
namespace {

constexpr const char* kCriTable = "io.containerd.grpc.v1.cri";
constexpr const char* kImagesTable = "io.containerd.cri.v1.images";
constexpr const char* kRuntimeTable = "io.containerd.cri.v1.runtime";
constexpr std::int64_t kNewestConfigVersion = 4;

bool names_cri(const std::string& plugin) { return plugin == "cri" || plugin == kCriTable; }

}  // namespace

fs::path containerd_config_path(const Tree& tree) {
  for (const char* flag : {"--config", "-c"}) {
    if (const auto named = unit_flag(tree, kContainerdUnit, flag)) return named->text;
  }
  return "/etc/containerd/config.toml";
}

ContainerdConfig::ContainerdConfig(const Tree& tree) {
  std::set<fs::path> seen;
  for (std::deque<fs::path> ahead{containerd_config_path(tree)}; !ahead.empty();
       ahead.pop_front()) {
    const fs::path path = ahead.front();
    if (!seen.insert(tree.resolve(path)).second) continue;
    files_.push_back({path, with_context("reading " + path.string(),
                                         [&] { return TomlText{tree.text(path)}; })});
    const TomlText& toml = files_.back().toml;
    for (const auto& plugin : toml.keys_in({"plugins"})) {
      if (airgap::has({kCriTable, kImagesTable, kRuntimeTable}, plugin))
        deciding_ = files_.size() - 1;
    }
    for (const auto& pattern : toml.strings_at({"imports"}))
      std::ranges::copy(paths_matching(tree, path.parent_path() / pattern), back_inserter(ahead));
  }
}

// An import may leave its version out.
std::int64_t ContainerdConfig::File::version() const {
  const bool has_new_tables =
      toml.has({"plugins", kImagesTable}) || toml.has({"plugins", kRuntimeTable});
  return toml.integer_at({"version"})
      .value_or(has_new_tables && !toml.has({"plugins", kCriTable}) ? 3 : 2);
}

Strings ContainerdConfig::File::key(CriPart part, const Strings& rest) const {
  const char* own_table = part == CriPart::Images ? kImagesTable : kRuntimeTable;
  Strings whole{"plugins", version() < 3 ? kCriTable : own_table};
  whole.insert(whole.end(), rest.begin(), rest.end());
  return whole;
}

void ContainerdConfig::File::set(const Strings& whole_key, const std::string& literal) {
  const std::string before = toml.text();
  with_context("editing " + path.string(), [&] { toml.set(whole_key, literal); });
  edited |= toml.text() != before;
}

std::int64_t ContainerdConfig::version() const {
  const File& file = files_[deciding_];
  // containerd 1.x takes a main file with no version for version 1, whose tables have other names.
  const bool is_first_version =
      deciding_ == 0 && !file.toml.has({"version"}) && file.toml.has({"plugins"});
  const std::int64_t number = is_first_version ? 1 : file.version();
  if (number >= 2 && number <= kNewestConfigVersion) return number;
  throw Error{Code::SettingRefused,
              fmt::format("{} is of version {}, and we edit versions 2 to {}", file.path.string(),
                          number, kNewestConfigVersion),
              number < 2 ? "convert it: 'containerd config dump' prints it in the current version"
                         : "upgrade sky-airgap"};
}

ContainerdConfig::File& ContainerdConfig::editable() {
  const std::int64_t number = version();
  if (deciding_ == 0) files_[0].set({"version"}, std::to_string(number));
  return files_[deciding_];
}

bool ContainerdConfig::disables_cri() const {
  return std::ranges::any_of(files_, [](const File& file) {
    return std::ranges::any_of(file.toml.strings_at({"disabled_plugins"}), names_cri);
  });
}

void ContainerdConfig::enable_cri() {
  for (File& file : files_) {
    Strings disabled = file.toml.strings_at({"disabled_plugins"});
    if (std::erase_if(disabled, names_cri) > 0)
      file.set({"disabled_plugins"}, toml_array(disabled));
  }
}

fs::path ContainerdConfig::socket() const {
  std::string path = "/run/containerd/containerd.sock";
  for (const File& file : files_) {
    for (const Strings& key :
         {Strings{"grpc", "address"}, {"plugins", "io.containerd.server.v1.grpc", "address"}}) {
      if (const auto named = file.toml.string_at(key); named && !named->empty()) path = *named;
    }
  }
  return path;
}

const ContainerdConfig::File* ContainerdConfig::last_with(CriPart part, const Strings& key) const {
  const File* last = nullptr;
  for (const File& file : files_) {
    if (file.toml.has(file.key(part, key))) last = &file;
  }
  return last;
}

bool ContainerdConfig::has(CriPart part, const Strings& key) const {
  return last_with(part, key) != nullptr;
}

bool ContainerdConfig::is_true(CriPart part, const Strings& key) const {
  const File* file = last_with(part, key);
  return file != nullptr && file->toml.is_true(file->key(part, key));
}

std::optional<std::string> ContainerdConfig::string_at(CriPart part, const Strings& key) const {
  const File* file = last_with(part, key);
  return file != nullptr ? file->toml.string_at(file->key(part, key)) : std::nullopt;
}

Strings ContainerdConfig::strings_at(CriPart part, const Strings& key) const {
  Strings items;
  for (const File& file : files_) {
    for (const auto& item : file.toml.strings_at(file.key(part, key))) add_once(items, item);
  }
  return items;
}

Strings ContainerdConfig::keys_in(CriPart part, const Strings& table) const {
  Strings keys;
  for (const File& file : files_) {
    for (const auto& key : file.toml.keys_in(file.key(part, table))) add_once(keys, key);
  }
  return keys;
}

void ContainerdConfig::set(CriPart part, const Strings& key, const std::string& literal) {
  File& file = editable();
  file.set(file.key(part, key), literal);
}

void ContainerdConfig::set_list(CriPart part, const Strings& key, const Strings& items) {
  set(part, key, toml_array(items));
  for (File& file : files_) {
    if (file.toml.has(file.key(part, key))) file.set(file.key(part, key), toml_array(items));
  }
}

// Config version 2 lacks this key. containerd 2.x reads the newer table anyway; 1.x ignores it.
void ContainerdConfig::use_local_image_pull() {
  editable().set({"plugins", kImagesTable, "use_local_image_pull"}, "true");
}

Strings ContainerdConfig::sandbox_key() const {
  return version() < 3 ? Strings{"sandbox_image"} : Strings{"pinned_images", "sandbox"};
}

std::string ContainerdConfig::hosts_folders() const {
  const File& file = files_[deciding_];
  return file.toml.string_at(file.key(CriPart::Images, {"registry", "config_path"})).value_or("");
}

std::string ContainerdConfig::sandbox_image() const {
  const File& file = files_[deciding_];
  return file.toml.string_at(file.key(CriPart::Images, sandbox_key())).value_or("");
}

void ContainerdConfig::set_sandbox_image(const std::string& image) {
  set(CriPart::Images, sandbox_key(), toml_string(image));
}

bool ContainerdConfig::save(Draft& draft) const {
  bool changed = false;
  for (const File& file : files_) {
    if (file.edited)
      changed |= draft.edit(file.path, [&](const std::string&) { return file.toml.text(); });
  }
  return changed;
}

}  // namespace airgap
