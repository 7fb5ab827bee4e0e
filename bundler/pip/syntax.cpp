#include "bundler/pip/syntax.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace airgap {

std::vector<PipLine> pip_lines_of(const std::string& file) {
  std::vector<PipLine> lines;
  PipLine line;
  int number = 0;
  std::size_t offset = 0;
  // The added line ends a continuation that the file leaves open.
  for (const auto& text : lines_of(file + "\n\n")) {
    ++number;
    if (line.text.empty()) line = {.number = number, .offset = offset};
    offset += text.size() + 1;
    line.text += text;
    if (text.ends_with('\\') && !trim(text).starts_with('#')) {
      line.text.pop_back();
    } else {
      lines.push_back(std::exchange(line, {}));
    }
  }
  return lines;
}

std::string without_pip_comment(const std::string& line) {
  if (line.starts_with('#')) return {};
  return std::string{trim(line.substr(0, std::min(line.find(" #"), line.find("\t#"))))};
}

Strings pip_line_parts(const std::string& line) {
  Strings parts;
  std::size_t start = 0;
  char quote = 0;
  for (std::size_t at = 1; at < line.size(); ++at) {
    if (line[at] == quote) {
      quote = 0;
    } else if (quote == 0 && (line[at] == '"' || line[at] == '\'')) {
      quote = line[at];
    }
    if (quote != 0 || line[at] != '-' || (line[at - 1] != ' ' && line[at - 1] != '\t')) continue;
    // A path may have a dash of its own.
    const std::string word = line.substr(at, line.find_first_of(" \t", at) - at);
    const bool is_long = word.starts_with("--") && word.size() > 2;
    if (!is_long && !is_listed(word, "-r -c -i -f -e -C")) continue;
    parts.emplace_back(trim(line.substr(start, at - start)));
    start = at;
  }
  parts.emplace_back(line.substr(start));
  return parts;
}

std::pair<std::string, std::string> split_pip_option(const std::string& line) {
  const std::size_t end =
      std::min(line.starts_with("--") ? line.find_first_of(" =\t") : 2, line.size());
  return {line.substr(0, end), std::string{trim(line.substr(end), " =\t\"'")}};
}

std::string leading_pip_name(const std::string& requirement) {
  const std::string head = requirement.substr(0, requirement.find_first_of(" \t[(<>=!~;@"));
  return is_word(head, "-_.") && is_word(head.substr(0, 1), "") ? head : "";
}

bool is_sdist_name(std::string_view file) {
  return std::ranges::any_of(std::array{".tar.gz", ".tgz", ".zip", ".tar.bz2", ".tar.xz"},
                             [&](const char* ending) { return file.ends_with(ending); });
}

}  // namespace airgap
