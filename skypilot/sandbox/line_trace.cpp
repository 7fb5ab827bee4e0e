#include "skypilot/sandbox/line_trace.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

namespace airgap {
namespace {

// bash reports a command with other quotes and blanks than it was written with.
std::string letters_and_digits(std::string text) {
  std::erase_if(text, [](char c) { return !is_word({&c, 1}, ""); });
  return text;
}

}  // namespace

void CommandsRun::add(int line, const std::string& command) {
  by_line_[line].insert(letters_and_digits(command));
}

bool CommandsRun::includes(const TaskCommand& command) const {
  const auto reported = by_line_.find(command.line);
  if (reported == by_line_.end()) return false;
  // bash moves redirections to the end, and a secret is masked.
  Strings words = words_of(command.text.substr(0, command.text.find_first_of("<>*\n")));
  words.resize(std::min<std::size_t>(words.size(), 2));
  const std::string start = letters_and_digits(join(words, ""));
  return std::ranges::any_of(reported->second,
                             [&](const std::string& one) { return contains(one, start); });
}

void LineTrace::follow(const TaskScript& script) {
  const std::scoped_lock lock{mutex_};
  texts_ = split(script.text, '\n');
  file_lines_ = script.file_lines;
  current_ = file_lines_.at(0);
}

int LineTrace::current() {
  constexpr std::size_t kLongestReportBytes = 1 << 20;
  const std::scoped_lock lock{mutex_};
  // One read empties a pipe, so a task in a tight loop cannot hold us here.
  std::array<char, 65536> buffer{};
  if (const ssize_t count = ::read(pipe_.get(), buffer.data(), buffer.size()); count > 0) {
    Strings reports = split(pending_.append(buffer.data(), static_cast<std::size_t>(count)), '\n');
    pending_ = reports.back().substr(0, kLongestReportBytes);
    reports.pop_back();
    for (const auto& report : reports) take(report);
  }
  return current_;
}

CommandsRun LineTrace::commands_run() {
  current();
  const std::scoped_lock lock{mutex_};
  return commands_run_;
}

// "NUMBER QUOTED_COMMAND". bash numbers a here-document by its first line, and any other command
// with line breaks by its last.
void LineTrace::take(const std::string& report) {
  const std::size_t number = parse_number(report.substr(0, report.find(' '))).value_or(0);
  if (number == 0 || number > texts_.size()) return;
  const std::string command = replace_all(report, "\\\\", "");
  const std::size_t breaks = (command.size() - replace_all(command, "\\n", "").size()) / 2;
  std::size_t first = number - 1;
  std::size_t last = number - 1;
  if (contains(texts_[first], "<<")) {
    last = std::min(last + breaks, texts_.size() - 1);
  } else {
    first -= std::min(first, breaks);
  }
  while (first > 0 && texts_[first - 1].ends_with('\\')) --first;
  while (last + 1 < texts_.size() && texts_[last].ends_with('\\')) ++last;
  current_ = file_lines_[first];
  // A folded scalar spreads one line of the script over several of the file.
  const int end =
      std::max(file_lines_[last], last + 1 < texts_.size() ? file_lines_[last + 1] - 1 : 0);
  for (int line = current_; line <= end; ++line) commands_run_.add(line, report);
}

}  // namespace airgap
