#include <algorithm>

#include "skypilot/task/context.hpp"

namespace airgap {
namespace {

struct ShellWrapper {
  std::string_view names, valued;
  std::size_t operands = 0;  // Its own, before the command.
};

constexpr ShellWrapper kShellWrappers[] = {
    {"sudo doas", "-u -g -C -D -h -p -R -T -U --user --group"},
    {"env", "-u -C --unset --chdir"},
    {"nohup setsid builtin command unbuffer", ""},
    {"exec", "-a"},
    {"time", "-f -o"},
    {"nice ionice", "-n -c"},
    {"stdbuf", "-i -o -e"},
    {"timeout", "-s -k --signal --kill-after", 1},
    {"flock taskset", "-w", 1},
    {"xargs", "-n -I -P -L -d -a -s"},
};

}  // namespace

TaskCall without_wrappers(TaskCall call, ShellVariables& variables) {
  constexpr int kMostWrappers = 16;
  for (int count = 0; count < kMostWrappers; ++count) {
    const std::string program = call.program();
    const auto* wrapper = std::ranges::find_if(
        kShellWrappers, [&](const ShellWrapper& one) { return is_listed(program, one.names); });
    if (wrapper == std::end(kShellWrappers)) break;
    const TaskOptions options = call.leading_options(wrapper->valued, wrapper->operands + 1);
    if (options.operands.size() <= wrapper->operands ||
        (program == "command" && options.find("-v -V") != nullptr)) {
      break;
    }
    std::size_t first = options.operands.back().first;
    for (; first < call.arguments.size(); ++first) {
      const std::string& text = call.arguments[first].text;
      const std::size_t mark = text.find('=');
      if (mark == std::string::npos || !is_word(text.substr(0, mark), "_")) break;
      variables[text.substr(0, mark)] = {text.substr(mark + 1)};
    }
    call = call.from(first);
    if (program != "xargs") continue;
    const std::string slot = options.value("-I");
    const std::string gap = shell_gap("$(...)");
    if (slot.empty()) call.arguments.push_back({gap, call.end, call.end});
    for (auto& argument : call.arguments) {
      if (!slot.empty() && contains(argument.text, slot)) argument.text = gap;
    }
    call.input.reset();
    call.piped = false;
  }
  return call;
}

}  // namespace airgap
