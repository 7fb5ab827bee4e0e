#include "skypilot/task/yaml_script.hpp"

#include <algorithm>
#include <cstdlib>

namespace airgap {
namespace {

bool is_visible_ascii(unsigned long code) { return code > ' ' && code < 0x7f; }

// Passes an anchor, a tag, comments and a block's header.
std::size_t start_of_yaml_scalar(const std::string& document, std::size_t at) {
  while (at < document.size()) {
    const char c = document[at];
    if (c == '|' || c == '>') return std::min(document.find('\n', at), document.size());
    if (c == '&' || c == '!') {
      at = document.find_first_of(" \t\n", at);
    } else if (c == '#') {
      at = document.find('\n', at);
    } else if (c == ' ' || c == '\t' || c == '\n') {
      ++at;
    } else {
      break;
    }
  }
  return std::min(at, document.size());
}

// Passes one character of a scalar as it is written, and says if it stands for a visible one.
bool pass_yaml_character(const std::string& document, std::size_t& at, char quote) {
  const char c = document[at++];
  if (quote == '\'' && c == '\'') ++at;
  if (quote != '"' || c != '\\' || at >= document.size()) {
    return is_visible_ascii(static_cast<unsigned char>(c));
  }
  const char escape = document[at++];
  const std::size_t digits = escape == 'x' ? 2 : escape == 'u' ? 4 : escape == 'U' ? 8 : 0;
  if (digits == 0) return escape == '"' || escape == '\\' || escape == '/';
  const std::string hex = document.substr(at, digits);
  at += digits;
  return is_visible_ascii(std::strtoul(hex.c_str(), nullptr, 16));
}

}  // namespace

Strings task_documents_of(const std::string& text, const std::string& file) {
  constexpr std::size_t kMostDocuments = 500;
  Strings documents{""};
  std::size_t number = 0;
  for (const auto& line : lines_of(text)) {
    if (line == "---" || line.starts_with("--- ") || line.starts_with("---\t")) {
      documents.emplace_back(number, '\n');
    }
    if (documents.size() > kMostDocuments) {
      throw Error{Code::Config, Origin{file}.says("the file has too many YAML documents"),
                  "split the pipeline into several files"};
    }
    documents.back() += (line.starts_with("%YAML") ? "" : line) + '\n';
    ++number;
  }
  return documents;
}

// Folding and quoting change only blanks and escapes, so the visible characters of the value and
// of the file can be paired off in order.
ShellSource task_script_of(const YamlValue& scalar, const std::string& document) {
  ShellSource script{scalar.origin().file, shell_cleaned(scalar.lines())};
  std::size_t at = start_of_yaml_scalar(document, scalar.offset);
  const char quote = document[at];
  if (quote == '"' || quote == '\'') ++at;
  std::size_t counted = 0;
  int line = 1;
  const auto count_lines = [&] {
    for (; counted < std::min(at, document.size()); ++counted)
      line += document[counted] == '\n' ? 1 : 0;
  };
  count_lines();
  for (const char c : script.text) {
    if (is_visible_ascii(static_cast<unsigned char>(c))) {
      while (at < document.size() && !pass_yaml_character(document, at, quote)) continue;
      count_lines();
    }
    script.lines.push_back(line);
  }
  return script;
}

}  // namespace airgap
