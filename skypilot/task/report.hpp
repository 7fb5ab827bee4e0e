#pragma once

#include <set>

#include "bundler/access.hpp"
#include "skypilot/task/call.hpp"
#include "skypilot/task/scan.hpp"
#include "skypilot/task/shell_expand.hpp"

namespace airgap {

// Whether the text has the comment "# sky-airgap: ignore".
bool has_ignore_comment(std::string_view text);

// Collects what one task needs, without repeats or secrets.
class TaskReport {
 public:
  explicit TaskReport(ShellBudget& budget) : budget_(budget) {}

  TaskNeeds needs;
  bool muted = false;              // On a line that is to be ignored.
  bool awaits_repository = false;  // This command has looked into one that is not checked out.
  Strings secret_values;
  Strings secrets, unvalued;  // The names of secrets, and of envs that have no value.

  void add(WantedList& list, const std::string& text, const Origin& origin);

  // The unknown lines that follow are this command's.
  void enter(const TaskCall& call);
  void unknown(TaskLine line);
  void unknown(const TaskCall& call, const std::string& why, const std::string& instead);
  // For a line that cannot work offline, even once it is known what it fetches.
  void refuse(const TaskCall& call, const std::string& why, const std::string& instead);
  // Reports the call, and is false, when `value` has a gap. `what` is like "the package".
  bool require_known(const TaskCall& call, const std::string& value, std::string_view what);
  // How often `unknown` was called, also for a repeat or on an ignored line.
  std::size_t unknown_count() const { return unknown_count_; }

  void rewrite(TaskLine line);
  void advise(const TaskCall& call, const std::string& why, const std::string& advice);
  // The replacement is the call's whole line, with all edits made to that line so far.
  // `note` follows it as a comment.
  void rewrite(const TaskCall& call, const std::string& why, const TaskEdits& edits,
               const std::string& note = "");
  // The same, with a command to run before the call.
  void rewrite_after(const std::string& command, const TaskCall& call, const std::string& why,
                     const TaskEdits& edits);

 private:
  struct Draft {
    std::size_t index = 0;  // In `to_rewrite`.
    Strings whys, notes;
    // By where they begin and end, counted from the start of the line.
    std::map<std::pair<std::size_t, std::size_t>, std::string> edits;
  };
  Draft& draft_for(const TaskCall& call, const std::string& why, const TaskEdits& edits);
  void publish(const TaskCall& call, const Draft& draft);
  std::string printable(const std::string& text) const;
  void add_line(std::vector<TaskLine>& lines, TaskLine line);

  ShellBudget& budget_;
  TaskCommand caller_;
  std::size_t unknown_count_ = 0;
  std::set<std::string> seen_;
  std::map<std::string, Draft> drafts_;
};

}  // namespace airgap
