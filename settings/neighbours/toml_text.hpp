#pragma once

#include <cstdint>
#include <optional>

#include "core/text.hpp"

namespace airgap {

// A TOML file that is changed as text, so that its comments, order and layout stay.
// Throws Code::SettingRefused for a file that is not TOML.
class TomlText {
 public:
  explicit TomlText(std::string text);

  const std::string& text() const { return text_; }

  // A key is the list of its parts.
  bool has(const Strings& key) const;  // An empty table does not count.
  std::optional<std::string> string_at(const Strings& key) const;
  std::optional<std::int64_t> integer_at(const Strings& key) const;
  bool is_true(const Strings& key) const;
  Strings strings_at(const Strings& key) const;
  Strings keys_in(const Strings& table) const;

  // `literal` is the value in TOML. The edit is kept only if it changes this key and no other.
  void set(const Strings& key, const std::string& literal);

 private:
  std::string text_;
};

std::string toml_string(const std::string& text);
std::string toml_array(const Strings& texts);

}  // namespace airgap
