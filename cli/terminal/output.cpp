#include "cli/terminal/output.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>

#include "cli/commands/commands.hpp"
#include "core/fd.hpp"
#include "core/json.hpp"
#include "skypilot/task/shell_text.hpp"

namespace airgap {

void print_line(std::string_view line) {
  // When a reader such as `head` closes the pipe, exit quietly, as other programs do.
  const auto before = std::signal(SIGPIPE, SIG_DFL);
  write_all(STDOUT_FILENO, fmt::format("{}\n", line), "standard output");
  std::signal(SIGPIPE, before);
}

void print_wrapped(std::string_view paragraph) {
  constexpr std::size_t kColumns = 79;
  std::string line = " ";
  for (const auto& word : words_of(paragraph)) {
    if (line.size() > 1 && line.size() + 1 + word.size() > kColumns)
      print_line(std::exchange(line, " "));
    line += " " + word;
  }
  print_line(line);
}

void print_json(const Json& json) { print_line(dump(json, 2)); }

void print_next(const CommonOptions& common, const std::string& command, const std::string& rest) {
  if (!common.names_next_step) return;
  const bool is_usual = common.config_file == CommonOptions{}.config_file;
  print_line("Next: sky-airgap " + command +
             (is_usual ? "" : " -f " + shell_quoted(common.config_file)) + rest);
}

void print_table(const std::vector<Strings>& rows) {
  std::vector<std::size_t> widths(rows.at(0).size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      widths.at(i) = std::max(widths.at(i), row[i].size());
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) line += fmt::format("{:<{}}  ", row[i], widths[i]);
    print_line(line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

std::string summary_of(const Target& target) {
  return fmt::format("{}, {}{}", target.os, target.arch,
                     target.python.empty() ? "" : ", Python " + target.python);
}

}  // namespace airgap
