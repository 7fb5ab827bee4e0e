#pragma once

#include "settings/engine/draft.hpp"
#include "settings/neighbours/config_files.hpp"
#include "yaml/edit.hpp"

namespace airgap {

// Another program's YAML or JSON file on a node.

// The value of a top-level key; a list's items are joined by commas. A file that cannot be read
// sets nothing.
std::optional<ConfigLine> yaml_option(const Tree& tree, const fs::path& file, std::string_view key);

// Makes the edits that `wanted` returns for the file's content. Returns whether the file changes.
bool edit_yaml_file(const fs::path& file, Draft& draft,
                    const std::function<std::vector<YamlEdit>(const YamlValue&)>& wanted);

}  // namespace airgap
