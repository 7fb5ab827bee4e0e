#include "skypilot/task/shell_text.hpp"

#include <algorithm>
#include <utility>

namespace airgap {

ShellSource ShellSource::of_file(std::string file, std::string_view text) {
  ShellSource source{std::move(file), shell_cleaned(text)};
  int line = 1;
  for (const char c : source.text) source.lines.push_back(c == '\n' ? line++ : line);
  return source;
}

ShellSource ShellSource::derived(std::string made, std::size_t begin, std::size_t end) const {
  const std::string_view written = std::string_view{text}.substr(begin, end - begin);
  const bool joined = std::ranges::count(made, '\n') < std::ranges::count(written, '\n');
  ShellSource source{file, std::move(made)};
  // Skip indentation, because only non-blank bytes have a reliable line number.
  const auto indented = [&](std::size_t from) {
    return std::min(written.find_first_not_of(" \t", from), written.size());
  };
  std::size_t at = indented(0);
  for (const char c : source.text) {
    source.lines.push_back(origin_at(begin + at).line);
    if (c != '\n') continue;
    std::size_t next = written.find('\n', at);
    while (joined && next != std::string_view::npos && written.substr(0, next).ends_with('\\')) {
      next = written.find('\n', next + 1);
    }
    if (next != std::string_view::npos) at = indented(next + 1);
  }
  return source;
}

Origin ShellSource::origin_at(std::size_t offset) const {
  return {file, lines.empty() ? 0 : lines[std::min(offset, lines.size() - 1)]};
}

std::string shell_gap(std::string_view spelling) {
  return kShellGapOpen + std::string{spelling} + kShellGapClose;
}

bool has_shell_gap(std::string_view text) {
  return text.find(kShellGapOpen) != std::string_view::npos;
}

std::string first_shell_gap(std::string_view text) {
  if (!has_shell_gap(text)) return {};
  text.remove_prefix(text.find(kShellGapOpen) + 1);
  return std::string{text.substr(0, text.find(kShellGapClose))};
}

std::string shell_shown(std::string_view text) {
  std::string shown;
  bool braced = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == kShellGapOpen) {
      const std::size_t next = std::min(text.find(kShellGapClose, at), text.size() - 1) + 1;
      braced = is_word(text.substr(next, 1), "_") && is_word(text.substr(next - 2, 1), "_");
    } else if (text[at] == kShellGapClose) {
      if (std::exchange(braced, false)) shown += '}';
    } else {
      shown += text[at];
      if (braced && text[at] == '$') shown += '{';
    }
  }
  return shown;
}

std::string shell_cleaned(std::string_view text) {
  std::string clean{text};
  std::ranges::replace_if(
      clean, [](unsigned char c) { return c < ' ' && c != '\n' && c != '\t'; }, ' ');
  return clean;
}

std::string shell_quoted(std::string_view text) {
  if (is_word(text, "-_./:=@%+,~")) return std::string{text};
  if (!has_shell_gap(text)) return "'" + replace_all(std::string{text}, "'", "'\\''") + "'";
  std::string escaped;
  char before = 0;
  for (const char c : text) {
    if (before != kShellGapOpen && contains("\"\\`$", {&c, 1})) escaped += '\\';
    escaped += before = c;
  }
  return '"' + shell_shown(escaped) + '"';
}

std::string shell_base_name(std::string_view path) {
  return std::string{path.substr(path.rfind('/') + 1)};
}

}  // namespace airgap
