#include "skypilot/python_text.hpp"

namespace airgap {
namespace {

// Moves `rest` past the literal that it starts with.
std::string take_python_literal(std::string_view& rest) {
  const char quote = rest.front();
  std::string text;
  std::size_t at = 1;
  for (; at < rest.size() && rest[at] != quote; ++at) {
    if (rest[at] == '\\' && at + 1 < rest.size()) ++at;
    text += rest[at];
  }
  rest.remove_prefix(std::min(at + 1, rest.size()));
  return text;
}

std::string literals_in_statement(std::string_view rest) {
  std::string text;
  for (int depth = 0; !rest.empty() && (depth > 0 || rest.front() != '\n');) {
    const char next = rest.front();
    if (next == '\'' || next == '"') {
      text += take_python_literal(rest);
      continue;
    }
    depth += next == '(' ? 1 : next == ')' ? -1 : 0;
    rest.remove_prefix(next == '#' ? std::min(rest.find('\n'), rest.size()) : 1);
  }
  return text;
}

}  // namespace

std::optional<std::string> assigned_string(std::string_view source, std::string_view name) {
  for (std::size_t at = source.find(name); at != std::string::npos;
       at = source.find(name, at + 1)) {
    const std::size_t line = source.rfind('\n', at) + 1;
    const std::string_view rest = source.substr(at + name.size());
    if (!trim(source.substr(line, at - line)).empty()) continue;
    if (rest.starts_with(" = ") || rest.starts_with(": str = ")) {
      return literals_in_statement(rest.substr(rest.find('=') + 1));
    }
  }
  return {};
}

Strings texts_after(std::string_view text, std::string_view opening, std::string_view closing) {
  Strings found;
  for (std::size_t at = text.find(opening); at != std::string::npos; at = text.find(opening)) {
    text.remove_prefix(at + opening.size());
    found.emplace_back(text.substr(0, text.find_first_of(closing)));
  }
  return found;
}

}  // namespace airgap
