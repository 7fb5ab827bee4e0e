#pragma once

#include <optional>
#include <variant>

#include "yaml/tree.hpp"

namespace airgap {

// The keys and list positions that lead to a value.
struct YamlPath {
  std::vector<std::variant<std::string, std::size_t>> steps;

  YamlPath operator/(std::string key) const;
  YamlPath item(std::size_t index) const;
  std::string text() const;  // "spec.containers[0].env"
};

// Missing or null parents are created. An index one past a list's end creates a new item.
struct YamlEdit {
  // Gives a missing or null key its value, or replaces a scalar by a scalar in the same quotes.
  static YamlEdit set(YamlPath path, YamlTree value);
  // A scalar at `list` counts as a list of one.
  static YamlEdit append(YamlPath list, YamlTree item);
  static YamlEdit insert(YamlPath list, std::size_t before, YamlTree item);

  YamlPath path;
  YamlTree value;
  bool adds_item = false;
  std::optional<std::size_t> before;
};

// Edits the text, so that comments, order, quoting and line ends stay. An edit is kept only if the
// file, parsed again, differs by exactly that change. Otherwise, as when an alias shares the value,
// this throws Code::Config with the lines to paste.
std::string edit_yaml(const std::string& bytes, const std::string& file,
                      const std::vector<YamlEdit>& edits);

}  // namespace airgap
