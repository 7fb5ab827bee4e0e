#include "skypilot/task/call.hpp"

#include <algorithm>

namespace airgap {

const TaskOption* TaskOptions::find(std::string_view names) const {
  const TaskOption* found = nullptr;
  for (const auto& option : named) {
    if (option.is(names)) found = &option;
  }
  return found;
}

std::string TaskOptions::value(std::string_view names) const {
  const TaskOption* found = find(names);
  return found != nullptr ? found->value : "";
}

std::string TaskOptions::operand(std::size_t at) const {
  return at < operands.size() ? operands[at].value : "";
}

std::string TaskCall::argument(std::size_t at) const {
  return at < arguments.size() ? arguments[at].text : "";
}

std::string TaskCall::written(std::size_t at) const {
  return source->text.substr(arguments[at].begin, arguments[at].end - arguments[at].begin);
}

ShellSource TaskCall::source_of(std::size_t at) const {
  return source->derived(arguments[at].text, arguments[at].begin, arguments[at].end);
}

TaskCall TaskCall::from(std::size_t at) const {
  TaskCall inner = *this;
  inner.arguments.erase(
      inner.arguments.begin(),
      inner.arguments.begin() + static_cast<long>(std::min(at, arguments.size())));
  return inner;
}

TaskOptions TaskCall::options(std::string_view valued) const {
  return leading_options(valued, arguments.size());
}

TaskOptions TaskCall::leading_options(std::string_view valued, std::size_t operands) const {
  TaskOptions options;
  bool only_operands = false;
  for (std::size_t at = 1; at < arguments.size() && options.operands.size() < operands; ++at) {
    const std::string& text = arguments[at].text;
    const auto add_with_next = [&](const std::string& name) {
      const std::size_t first = at;
      at = std::min(at + 1, arguments.size() - 1);
      options.named.push_back({name, argument(first + 1), first, at});
    };
    if (only_operands || text.size() < 2 || text[0] != '-') {
      options.operands.push_back({"", text, at, at});
    } else if (text == "--") {
      only_operands = true;
    } else if (is_listed(text, valued)) {
      add_with_next(text);
    } else if (text[1] == '-') {
      const std::size_t mark = std::min(text.find('='), text.size());
      options.named.push_back(
          {text.substr(0, mark), text.substr(std::min(mark + 1, text.size())), at, at});
    } else {
      for (std::size_t letter = 1; letter < text.size(); ++letter) {
        const std::string name{'-', text[letter]};
        if (!is_listed(name, valued)) {
          options.named.push_back({name, "", at, at});
        } else if (letter + 1 == text.size()) {
          add_with_next(name);
        } else {
          options.named.push_back({name, text.substr(letter + 1), at, at});
          break;
        }
      }
    }
  }
  return options;
}

void drop_task_option(const TaskOption& option, TaskEdits& edits) {
  edits[option.first] = edits[option.last] = "";
}

void replace_task_option(const TaskOption& option, const std::string& value, TaskEdits& edits) {
  const bool attached = !option.name.empty() && option.first == option.last;
  edits[option.last] = attached ? option.name + " " + value : value;
}

}  // namespace airgap
