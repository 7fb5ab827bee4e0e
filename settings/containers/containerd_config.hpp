#pragma once

#include "settings/engine/draft.hpp"
#include "settings/neighbours/toml_text.hpp"

namespace airgap {

// Version 2 of the file has one table for both parts; later versions have one for each.
enum class CriPart : std::uint8_t { Images, Runtime };

fs::path containerd_config_path(const Tree& tree);

// containerd's config.toml and all that it imports.
//
// A later file wins: in containerd 1.x by the plugin's whole table, in 2.x by key. So a value is
// read from the last file that has it, and written to the last file that has any CRI table.
class ContainerdConfig {
 public:
  explicit ContainerdConfig(const Tree& tree);

  bool disables_cri() const;
  void enable_cri();
  fs::path socket() const;

  // The file that edits go to, and its version. Both throw for a version that we cannot edit.
  const fs::path& deciding_file() const { return files_[deciding_].path; }
  std::int64_t version() const;

  bool has(CriPart part, const Strings& key) const;
  bool is_true(CriPart part, const Strings& key) const;
  std::optional<std::string> string_at(CriPart part, const Strings& key) const;
  Strings strings_at(CriPart part, const Strings& key) const;
  Strings keys_in(CriPart part, const Strings& table) const;

  void set(CriPart part, const Strings& key, const std::string& literal);
  // containerd 2.x merges lists across files, so this sets the list in every file that has the key.
  void set_list(CriPart part, const Strings& key, const Strings& items);
  void use_local_image_pull();

  // Both are empty when the deciding file names none.
  std::string hosts_folders() const;
  std::string sandbox_image() const;
  void set_sandbox_image(const std::string& image);

  // Returns whether any file changes.
  bool save(Draft& draft) const;

 private:
  struct File {
    fs::path path;
    TomlText toml;
    bool edited = false;

    std::int64_t version() const;
    Strings key(CriPart part, const Strings& rest) const;
    void set(const Strings& whole_key, const std::string& literal);
  };
  const File* last_with(CriPart part, const Strings& key) const;
  File& editable();
  Strings sandbox_key() const;

  std::vector<File> files_;  // In the order in which containerd reads them.
  std::size_t deciding_ = 0;
};

// Puts the mirror first for the bundle's registries, and keeps the node's existing endpoints.
void mirror_registries(const Facts& facts, const Wishes& wishes, ContainerdConfig& config,
                       Draft& draft);

}  // namespace airgap
