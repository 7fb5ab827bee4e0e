#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <vector>

#include "core/error.hpp"
#include "core/text.hpp"

namespace airgap {

// A YAML value that knows its position in the file. Every scalar stays text, so 3.10 is never 3.1.
// The accessors throw Code::Config, with the file, the line and the key.
class YamlValue {
 public:
  enum class Kind : std::uint8_t { Absent, Scalar, List, Map };

  // Resolves anchors and merge keys, and refuses duplicate keys.
  static YamlValue parse(const std::string& text, const std::string& file);

  Kind kind() const { return kind_; }
  explicit operator bool() const { return kind_ != Kind::Absent; }
  const Origin& origin() const { return origin_; }
  const std::string& key() const { return key_; }

  // Absent when the key is missing or has no value.
  const YamlValue& operator[](std::string_view key) const;
  void allow_only(const Strings& keys) const;

  const std::string& text() const;
  const std::string& lines() const;  // As `text`, but it may be empty or have line breaks.
  bool flag() const;
  std::uint64_t number(std::uint64_t least, std::uint64_t most) const;
  // A single value counts as a list of one.
  std::vector<const YamlValue*> items() const;

  // With the types that YAML gives: 0 is a number, and "0" is text.
  nlohmann::json as_json() const;

  // "FILE:LINE: KEY PROBLEM"
  Error fault(std::string_view problem, std::string remedy) const;

  // For editing the text: offsets in bytes of the value and of its key, and the value's style.
  std::size_t offset = 0, key_offset = 0;
  bool written = false;  // The key is in the file, if perhaps with no value.
  bool flow = false;
  const std::vector<YamlValue>& children() const { return children_; }

 private:
  friend class YamlReader;
  friend struct YamlTree;

  Kind kind_ = Kind::Absent;
  bool quoted_ = false;
  std::string text_, key_, path_;
  Origin origin_;
  std::vector<YamlValue> children_;
};

}  // namespace airgap
