#include "yaml/tree.hpp"

#include <algorithm>
#include <cctype>

#include "core/json.hpp"

namespace airgap {
namespace {

// YAML 1.1, which Python reads, has more words for true and false than 1.2.
bool stays_text_unquoted(const std::string& words) {
  return is_word(words, "-_./") &&
         (std::isalpha(static_cast<unsigned char>(words[0])) != 0 || words[0] == '/') &&
         !has({"true", "false", "yes", "no", "on", "off", "y", "n", "null"}, lower(words));
}

std::string spelled_key(const std::string& key, const YamlHabits& habits) {
  return !habits.json && stays_text_unquoted(key) ? key : dump(Json(key));
}

bool takes_own_lines(const YamlTree& value) { return !value.children.empty() && !value.flow; }

}  // namespace

YamlTree YamlTree::of(const YamlValue& value) {
  YamlTree tree{value.kind_, value.key_, value.text_, value.quoted_, value.flow};
  for (const auto& child : value.children_) tree.children.push_back(of(child));
  return tree;
}

YamlTree YamlTree::text(std::string words) {
  const bool needs_quotes = !stays_text_unquoted(words);
  return {.kind = YamlValue::Kind::Scalar, .scalar = std::move(words), .quoted = needs_quotes};
}

YamlTree YamlTree::plain(std::string word) {
  return {.kind = YamlValue::Kind::Scalar, .scalar = std::move(word)};
}

YamlTree YamlTree::map(std::vector<std::pair<std::string, YamlTree>> entries) {
  YamlTree tree{.kind = YamlValue::Kind::Map};
  for (auto& entry : entries) {
    entry.second.key = entry.first;
    tree.children.push_back(std::move(entry.second));
  }
  return tree;
}

YamlTree YamlTree::list(std::vector<YamlTree> items) {
  return {.kind = YamlValue::Kind::List, .children = std::move(items)};
}

YamlTree YamlTree::flow_list(const Strings& items) {
  YamlTree tree{.kind = YamlValue::Kind::List, .flow = true};
  for (const auto& item : items) tree.children.push_back(text(item));
  return tree;
}

const YamlTree* YamlTree::find(std::string_view name) const {
  const auto found = std::ranges::find(children, name, &YamlTree::key);
  return found == children.end() ? nullptr : &*found;
}

bool YamlTree::same_as(const YamlTree& other) const {
  if (kind != other.kind || scalar != other.scalar || quoted != other.quoted ||
      children.size() != other.children.size()) {
    return false;
  }
  for (std::size_t i = 0; i < children.size(); ++i) {
    const YamlTree* twin =
        children[i].key == other.children[i].key ? &other.children[i] : other.find(children[i].key);
    if (twin == nullptr || !children[i].same_as(*twin)) return false;
  }
  return true;
}

Strings yaml_block_lines(const YamlTree& collection, const YamlHabits& habits) {
  const bool is_list = collection.kind == YamlValue::Kind::List;
  Strings lines;
  for (const auto& child : collection.children) {
    const std::string lead = is_list ? "-" : spelled_key(child.key, habits) + ":";
    if (!takes_own_lines(child)) {
      for (auto& line : lines_of(lead + " " + yaml_flow_text(child, habits, "  ")))
        lines.push_back(std::move(line));
      continue;
    }
    const std::size_t first = lines.size();
    std::size_t indent = 2;
    if (!is_list) {
      lines.push_back(lead);
      indent = child.kind == YamlValue::Kind::List ? habits.dash_indent : habits.indent;
    }
    for (const auto& line : yaml_block_lines(child, habits))
      lines.push_back(std::string(indent, ' ') + line);
    if (is_list) lines[first][0] = '-';
  }
  return lines;
}

std::string yaml_flow_text(const YamlTree& value, const YamlHabits& habits,
                           const std::string& margin) {
  constexpr std::size_t kLongestInline = 72;
  if (value.kind == YamlValue::Kind::Absent) return "null";
  if (value.kind == YamlValue::Kind::Scalar)
    return value.quoted ? dump(Json(value.scalar)) : value.scalar;
  const std::string inner = margin + std::string(habits.indent, ' ');
  Strings entries;
  for (const auto& child : value.children) entries.push_back(yaml_flow_entry(child, habits, inner));
  std::string body = join(entries, ", ");
  if (body.size() > kLongestInline)
    body = "\n" + inner + join(entries, ",\n" + inner) + "\n" + margin;
  return value.kind == YamlValue::Kind::List ? "[" + body + "]" : "{" + body + "}";
}

std::string yaml_flow_entry(const YamlTree& child, const YamlHabits& habits,
                            const std::string& margin) {
  return (child.key.empty() ? "" : spelled_key(child.key, habits) + ": ") +
         yaml_flow_text(child, habits, margin);
}

}  // namespace airgap
