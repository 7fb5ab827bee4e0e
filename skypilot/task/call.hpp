#pragma once

#include <map>

#include "skypilot/task/shell_text.hpp"

namespace airgap {

struct TaskArgument {
  std::string text;
  std::size_t begin = 0, end = 0;  // Of the word that it was expanded from.
};

// An option with its value, or an operand, which has no name.
struct TaskOption {
  std::string name, value;
  std::size_t first = 0, last = 0;  // Among the call's arguments.

  bool is(std::string_view names) const { return is_listed(name, names); }
};

struct TaskOptions {
  std::vector<TaskOption> named, operands;

  const TaskOption* find(std::string_view names) const;  // The last one.
  std::string value(std::string_view names) const;
  std::string operand(std::size_t at) const;  // Empty when there is none.
};

// One simple command, after expansion.
struct TaskCall {
  const ShellSource* source = nullptr;
  std::size_t begin = 0, end = 0;
  std::vector<TaskArgument> arguments;  // The program first.
  std::optional<ShellSource> input;     // When its text is known.
  bool piped = false;

  std::string program() const { return shell_base_name(argument(0)); }
  std::string argument(std::size_t at) const;  // Empty when there is none.
  Origin origin() const { return source->origin_at(begin); }
  Origin origin_of(std::size_t at) const { return source->origin_at(arguments[at].begin); }
  std::string written(std::size_t at) const;  // The argument's word, before expansion.
  ShellSource source_of(std::size_t at) const;
  TaskCall from(std::size_t at) const;  // The command that a wrapper runs.

  // `valued` lists the options that take a value, with spaces between them.
  TaskOptions options(std::string_view valued) const;
  // Stops after `operands` operands, as a wrapper does at the name of its command.
  TaskOptions leading_options(std::string_view valued, std::size_t operands = 1) const;
};

// New shell text for some of a call's arguments. Empty text drops one.
using TaskEdits = std::map<std::size_t, std::string>;
void drop_task_option(const TaskOption& option, TaskEdits& edits);
void replace_task_option(const TaskOption& option, const std::string& value, TaskEdits& edits);

}  // namespace airgap
