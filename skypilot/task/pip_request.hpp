#pragma once

#include "skypilot/task/programs.hpp"

namespace airgap {

// The options of pip and `uv pip` that take a value.
extern const std::string_view kTaskPipValued;

// What one command asks pip or uv for, as entries of a pip list. Requirement files are written
// out, so that one line of theirs that cannot be bundled does not cost the others.
class TaskPipRequest {
 public:
  TaskPipRequest(TaskScan& scan, const TaskCall& call) : scan_(scan), call_(call) {}

  void add_option(const TaskOption& option);                     // Of the call; or an operand.
  void add_line(const Wanted& line, const std::string& folder);  // Of a file in that folder.

  struct ProjectUse {
    Strings extras, groups;
    bool all_extras = false;
    bool by_uv = false;  // As `uv sync` does it, which adds the "dev" group.
    bool builds = true;
  };
  // Adds what a pyproject.toml names. Gives the reason when that cannot be read from it.
  std::optional<std::string> add_project(const std::string& folder, const ProjectUse& use);

  void finish(const std::string& environment);

 private:
  // An option or a requirement, which stands on the command line or on a line of a file.
  struct Item {
    std::string name, value, folder;
    Origin origin;
    const TaskOption* option = nullptr;
    std::string line;
  };
  void add(const Item& item);
  void add_file(const Item& item);
  void add_index(const Item& item, const std::string& name);
  void add_requirement(const Item& item);
  void add_remote_file(const Item& item, const std::string& location);
  void add_local(const Item& item, const std::string& path);
  void add_repository(const Item& item, const std::string& location);
  void add_source_tree(const Item& item, const std::string& folder, const std::string& extras);
  WantedList& add_build_tools(const ShellSource& pyproject);  // Its text may be empty.
  void add_index_variables();
  void keep(const std::string& entry, const Origin& origin);
  void refuse(const Item& item, const std::string& why, const std::string& instead);

  TaskScan& scan_;
  const TaskCall& call_;
  WantedList entries_;
  std::vector<WantedList> build_tools_;  // Each is installed apart, in a build's own environment.
  TaskEdits edits_;
  Strings lost_;  // Entries that the edits take off the command line.
  int open_files_ = 0;
};

}  // namespace airgap
