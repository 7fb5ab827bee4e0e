#pragma once

#include "skypilot/task/scan.hpp"
#include "tests/support/support.hpp"

namespace airgap::test {

struct TaskFolder {
  std::vector<TaskNeeds> scan_yaml(const std::string& yaml) const {
    write_file(dir / "task.yaml", yaml);
    return scan_task_file(dir / "task.yaml");
  }
  // The script starts on line 3 when `keys` is empty.
  TaskNeeds scan_setup(const std::string& script, const std::string& keys = "") const {
    return scan_yaml("workdir: .\n" + keys + "setup: |2\n  " + replace_all(script, "\n", "\n  ") +
                     "\n")
        .at(0);
  }
  // What pip is asked for, by a script in which nothing is unknown.
  std::string pip_of(const std::string& script, const std::string& keys = "") const {
    const TaskNeeds needs = scan_setup(script, keys);
    INFO(script << "\n" << describe(needs.unknown));
    CHECK(needs.unknown.empty());
    Strings all;
    for (const auto& environment : needs.environments) {
      for (const auto& list : environment.pip) all.push_back(join(texts_of(list), " "));
    }
    return join(all, " ");
  }

  static Strings texts_of(const WantedList& list) {
    Strings texts;
    texts.reserve(list.size());
    for (const auto& entry : list) texts.push_back(entry.text);
    return texts;
  }
  // "NAME|PYTHON|CONDA|PIP|PIP..." for each environment.
  static Strings environments_of(const TaskNeeds& needs) {
    Strings all;
    for (const auto& one : needs.environments) {
      all.push_back(one.name + "|" + one.python + "|" + join(texts_of(one.conda), ","));
      for (const auto& list : one.pip) all.back() += "|" + join(texts_of(list), ",");
    }
    return all;
  }
  static std::vector<int> line_numbers(const std::vector<TaskLine>& lines) {
    std::vector<int> numbers;
    numbers.reserve(lines.size());
    for (const auto& line : lines) numbers.push_back(line.origin.line);
    return numbers;
  }

  TempDir dir;
};

}  // namespace airgap::test
