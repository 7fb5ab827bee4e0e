#include "cli/config_edit.hpp"

#include <fmt/format.h>

#include <optional>
#include <set>

#include "yaml/value.hpp"

namespace airgap {
namespace {

using Kind = YamlValue::Kind;

std::size_t line_start(const std::string& text, std::size_t offset) {
  return offset == 0 ? 0 : text.rfind('\n', offset - 1) + 1;
}

// Puts `lines` above the line that holds `offset`, indented like it.
std::string above(std::string text, std::size_t offset, const Strings& lines) {
  const std::size_t start = line_start(text, offset);
  const std::string indent(text.find_first_not_of(' ', start) - start, ' ');
  return text.insert(start, indent + join(lines, "\n" + indent) + "\n");
}

std::string first_in_flow(std::string text, const YamlValue& collection, const std::string& entry) {
  return text.insert(text.find_first_of("[{", collection.offset) + 1,
                     entry + (collection.children().empty() ? "" : ", "));
}

std::string as_value_of(std::string text, const YamlValue& empty, const std::string& value) {
  return text.insert(text.find(':', empty.key_offset) + 1, " " + value);
}

std::string with_list(std::string text, const std::string& key, const Strings& names) {
  const YamlValue root = YamlValue::parse(text, "");
  const YamlValue& section = root["bundle"];
  const YamlValue& list = section[key];
  const std::string items = join(names, ", ");
  const std::string entry = fmt::format("{}: [{}]", key, items);

  if (list.kind() == Kind::List && list.flow) return first_in_flow(text, list, items);
  if (list.kind() == Kind::List) {
    Strings lines;
    for (const auto& name : names) lines.push_back("- " + name);
    return above(text, list.children().at(0).offset, lines);
  }
  if (list) {
    const std::size_t end = std::min(text.find('\n', list.offset), text.size());
    const std::string line = text.substr(list.offset, end - list.offset);
    const std::string value{trim(line.substr(0, line.find(" #")))};
    return text.replace(list.offset, value.size(), fmt::format("[{}, {}]", items, value));
  }
  if (list.written) return as_value_of(text, list, "[" + items + "]");
  if (section && section.flow) return first_in_flow(text, section, entry);
  if (section) return above(text, section.children().at(0).key_offset, {entry});
  if (section.written) return as_value_of(text, section, "{" + entry + "}");
  return fmt::format("{}{}bundle:\n  {}\n", text, text.empty() || text.ends_with('\n') ? "" : "\n",
                     entry);
}

void list_scalars(const YamlValue& value, const std::string& path,
                  std::multiset<std::string>& into) {
  if (value.kind() == Kind::Scalar) into.insert(path + "=" + value.text());
  for (const auto& child : value.children()) {
    list_scalars(child, child.written ? path + "/" + child.key() : path, into);
  }
}

// The edit stands only when the file then says what it said before, and the additions.
std::optional<std::string> edited(const std::string& text, const Additions& additions) try {
  std::multiset<std::string> expected;
  list_scalars(YamlValue::parse(text, ""), "", expected);
  std::string result = text;
  for (const auto& [key, names] : additions) {
    result = with_list(result, key, names);
    for (const auto& name : names) expected.insert(fmt::format("/bundle/{}={}", key, name));
  }
  std::multiset<std::string> found;
  list_scalars(YamlValue::parse(result, ""), "", found);
  if (found != expected) return {};
  return result;
} catch (const Error&) {
  return {};
}

}  // namespace

std::string with_bundle_entries(const std::string& bytes, const std::string& file,
                                const Additions& additions) {
  const auto encode = [&](const std::string& text) {
    return (bytes.starts_with("\xEF\xBB\xBF") ? "\xEF\xBB\xBF" : "") +
           (contains(bytes, "\r\n") ? replace_all(text, "\n", "\r\n") : text);
  };
  const std::string text = decode_text(bytes);
  if (const auto result = edited(text, additions); result && encode(text) == bytes) {
    return encode(*result);
  }
  std::string paste;
  for (const auto& [key, names] : additions)
    paste += fmt::format("\n  {}: [{}]", key, join(names, ", "));
  throw Error{Code::Config,
              fmt::format("{}: this layout or encoding cannot be edited safely", file),
              "add these under 'bundle:' by hand, then run 'sky-airgap bundle':" + paste};
}

}  // namespace airgap
