#include <utility>

#include "skypilot/task/scan.hpp"

namespace airgap {
namespace {

// A word that is longer than a line stays whole, as it is most likely a URL to copy.
std::string wrapped_task_text(const std::string& first, const std::string& indent,
                              const std::string& text, std::string_view ending = "") {
  constexpr std::size_t kColumns = 79;
  std::string all;
  std::string line = first;
  bool is_bare = true;
  for (const auto& word : words_of(text)) {
    if (!is_bare && line.size() + 1 + word.size() + ending.size() > kColumns) {
      all += std::exchange(line, indent) + std::string{ending} + '\n';
      is_bare = true;
    }
    line += (std::exchange(is_bare, false) ? "" : " ") + word;
  }
  return all + line + '\n';
}

// Wrapped with backslashes, so that it can be pasted.
std::string wrapped_task_command(const std::string& command) {
  std::string all;
  for (const auto& line : lines_of(command)) {
    const std::size_t comment = line.find(" # ");
    const std::string note = comment == std::string::npos ? "" : line.substr(comment + 3);
    // This comment counts only at the end of the command.
    const std::string mark = note.starts_with("sky-airgap: ignore") ? "sky-airgap: ignore" : "";
    std::string code = wrapped_task_text("    ", "      ", line.substr(0, comment), " \\");
    if (!mark.empty()) {
      const std::size_t last = code.size() - (code.rfind('\n', code.size() - 2) + 1);
      code.insert(code.size() - 1, (last + mark.size() + 4 > 80 ? " \\\n      # " : "  # ") + mark);
    }
    all += code;
    const std::string rest{trim(note.substr(mark.size()), ", ")};
    if (!rest.empty()) all += wrapped_task_text("    # ", "    # ", rest);
  }
  return all;
}

}  // namespace

std::string describe(const std::vector<TaskLine>& lines) {
  std::string text;
  for (const auto& line : lines) {
    if (!text.empty()) text += '\n';
    text += wrapped_task_text("", "  ", line.origin.says(line.why));
    text += wrapped_task_command(line.text);
    Strings steps;
    if (line.works_with_https) steps.emplace_back(kTurnOnHttps);
    if (line.suggests_record) steps.emplace_back("run 'sky-airgap task record' on the task");
    if (!steps.empty()) text += "  to keep the line: " + join(steps, ",\n    and ") + "\n";
    text += line.verbatim ? "  instead:\n" + wrapped_task_command(line.instead)
                          : wrapped_task_text("  instead: ", "    ", line.instead);
  }
  return text;
}

}  // namespace airgap
