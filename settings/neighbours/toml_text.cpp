#include "settings/neighbours/toml_text.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "core/toml.hpp"

namespace airgap {
namespace {

toml::table parse(const std::string& text) try {
  return toml::parse(text);
} catch (const toml::parse_error& error) {
  throw Error{
      Code::SettingRefused,
      fmt::format("line {} is not valid TOML: {}", error.source().begin.line, error.description()),
      "mend that line"};
}

// The nodes from the root along `key`, as far as they exist.
std::vector<const toml::node*> walk(const toml::table& root, const Strings& key) {
  std::vector<const toml::node*> nodes{&root};
  for (const auto& part : key) {
    const toml::table* table = nodes.back()->as_table();
    const toml::node* child = table != nullptr ? table->get(part) : nullptr;
    if (child == nullptr) break;
    nodes.push_back(child);
  }
  return nodes;
}

toml::node_view<const toml::node> at(const toml::table& root, const Strings& key) {
  const auto nodes = walk(root, key);
  return toml::node_view<const toml::node>{nodes.size() > key.size() ? nodes.back() : nullptr};
}

// Lines and columns count from 1, and columns count characters.
std::size_t offset_of(const std::string& text, toml::source_position position) {
  std::size_t offset = 0;
  for (unsigned line = 1; line < position.line; ++line) offset = text.find('\n', offset) + 1;
  for (unsigned column = 1; column < position.column && offset < text.size(); ++column) {
    for (++offset; offset < text.size() && (text[offset] & 0xC0) == 0x80;) ++offset;
  }
  return offset;
}

std::string dotted(const Strings& key, std::size_t from, std::size_t to) {
  Strings parts;
  for (std::size_t i = from; i < to; ++i) {
    parts.push_back(is_word(key[i], "-_") ? key[i] : toml_string(key[i]));
  }
  return join(parts, ".");
}

std::string with_entry_in(std::string text, const toml::node& node, const std::string& entry) {
  const std::size_t begin = offset_of(text, node.source().begin);
  if (const toml::table* table = node.as_table(); table != nullptr && table->is_inline()) {
    return text.insert(begin + 1, " " + entry + (table->empty() ? " " : ","));
  }
  const std::size_t line = begin == 0 ? 0 : text.rfind('\n', begin - 1) + 1;
  return text.insert(text.find('\n', begin) + 1,
                     text.substr(line, begin - line) + "  " + entry + "\n");
}

// The ways to write the key, the tidiest first. Which are valid depends on how the file defines the
// key's tables.
Strings candidates(std::string text, const toml::table& root, const Strings& key,
                   const std::string& literal) {
  const auto nodes = walk(root, key);
  if (nodes.size() > key.size()) {
    const std::size_t begin = offset_of(text, nodes.back()->source().begin);
    return {text.replace(begin, offset_of(text, nodes.back()->source().end) - begin, literal)};
  }
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  const auto entry = [&](std::size_t depth) {
    return dotted(key, depth, key.size()) + " = " + literal;
  };
  const std::size_t last = key.size() - 1;
  Strings texts;
  if (last > 0 && nodes.size() == key.size())
    texts.push_back(with_entry_in(text, *nodes[last], entry(last)));
  if (last > 0)
    texts.push_back(fmt::format("{}\n[{}]\n  {}\n", text, dotted(key, 0, last), entry(last)));
  for (std::size_t depth = nodes.size() - 1; depth > 0; --depth) {
    texts.push_back(with_entry_in(text, *nodes[depth], entry(depth)));
  }
  texts.push_back(entry(0) + "\n" + text);
  return texts;
}

}  // namespace

TomlText::TomlText(std::string text) : text_(std::move(text)) { parse(text_); }

bool TomlText::has(const Strings& key) const {
  const toml::table root = parse(text_);
  const auto node = at(root, key);
  return node && !(node.is_table() && node.as_table()->empty());
}

std::optional<std::string> TomlText::string_at(const Strings& key) const {
  return at(parse(text_), key).value<std::string>();
}

std::optional<std::int64_t> TomlText::integer_at(const Strings& key) const {
  return at(parse(text_), key).value<std::int64_t>();
}

bool TomlText::is_true(const Strings& key) const { return at(parse(text_), key).value_or(false); }

Strings TomlText::strings_at(const Strings& key) const {
  const toml::table root = parse(text_);
  Strings texts;
  if (const toml::array* array = at(root, key).as_array()) {
    for (const auto& item : *array) texts.push_back(item.value_or(std::string{}));
  }
  return texts;
}

Strings TomlText::keys_in(const Strings& table) const {
  const toml::table root = parse(text_);
  Strings keys;
  if (const toml::table* found = at(root, table).as_table()) {
    for (const auto& entry : *found) keys.emplace_back(entry.first.str());
  }
  return keys;
}

void TomlText::set(const Strings& key, const std::string& literal) {
  const toml::table root = parse(text_);
  toml::table wanted = root;
  toml::table* table = &wanted;
  for (std::size_t i = 0; i + 1 < key.size() && table != nullptr; ++i) {
    table = table->emplace<toml::table>(key[i]).first->second.as_table();
  }
  if (table != nullptr) {
    const toml::table holder = parse("value = " + literal);
    table->insert_or_assign(key.back(), *holder.get("value"));
    if (wanted == root) return;
    for (auto& candidate : candidates(text_, root, key, literal)) {
      try {
        if (toml::parse(candidate) != wanted) continue;
      } catch (const toml::parse_error&) {
        continue;
      }
      text_ = std::move(candidate);
      return;
    }
  }
  throw Error{Code::SettingRefused, "its layout cannot be edited safely",
              fmt::format("set {} = {} in it by hand", dotted(key, 0, key.size()), literal)};
}

std::string toml_string(const std::string& text) {
  return '"' + replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\"") + '"';
}

std::string toml_array(const Strings& texts) {
  Strings items;
  for (const auto& text : texts) items.push_back(toml_string(text));
  return "[" + join(items, ", ") + "]";
}

}  // namespace airgap
