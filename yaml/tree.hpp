#pragma once

#include <utility>

#include "yaml/value.hpp"

namespace airgap {

// A YAML value without source positions: a value to write, or to compare with.
struct YamlTree {
  YamlValue::Kind kind = YamlValue::Kind::Absent;
  std::string key;  // In its map.
  std::string scalar;
  bool quoted = false;
  bool flow = false;  // Written in brackets, even among block lines.
  std::vector<YamlTree> children;

  static YamlTree of(const YamlValue& value);
  // Quoted, unless every reader takes it for text as it is.
  static YamlTree text(std::string words);
  // A number, true or false.
  static YamlTree plain(std::string word);
  static YamlTree map(std::vector<std::pair<std::string, YamlTree>> entries);
  static YamlTree list(std::vector<YamlTree> items);
  static YamlTree flow_list(const Strings& items);

  const YamlTree* find(std::string_view name) const;
  // Values, types and quoting count; the order of keys and the brackets do not.
  bool same_as(const YamlTree& other) const;
};

// How a file lays out its collections.
struct YamlHabits {
  std::size_t indent = 2;       // Of a map's keys, relative to the parent key.
  std::size_t dash_indent = 2;  // Of a list's dashes, likewise.
  bool json = false;
};

// A collection as block lines, without line feeds.
Strings yaml_block_lines(const YamlTree& collection, const YamlHabits& habits);
// In brackets. What is too long for a line goes on further ones, which start with `margin`.
std::string yaml_flow_text(const YamlTree& value, const YamlHabits& habits,
                           const std::string& margin);
// The same, with the key in front when it has one.
std::string yaml_flow_entry(const YamlTree& child, const YamlHabits& habits,
                            const std::string& margin);

}  // namespace airgap
