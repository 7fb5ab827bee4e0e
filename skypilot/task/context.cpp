#include "skypilot/task/context.hpp"

#include <algorithm>

#include "core/version.hpp"
#include "wheelhouse/store/origin_path.hpp"

namespace airgap {

std::string task_python_in(std::string_view text) {
  const std::size_t first = text.find_first_of("0123456789");
  if (first == std::string_view::npos) return {};
  if (text.substr(0, first).find_first_of("<>!~") != std::string_view::npos) return {};
  text.remove_prefix(first);
  return Version::at_start_of(text).numbers.size() < 2 ? "" : major_minor(text);
}

std::string TaskScan::variable(const std::string& name) const {
  const auto found = state.variables.find(name);
  return found == state.variables.end() ? "" : join(found->second, " ");
}

bool TaskScan::reaches(const std::string& url) const {
  return terms.mirror_https && can_stand_in_for(url);
}

ShellState TaskScan::copy_of_state() {
  constexpr std::size_t kCostOfValue = 16;
  budget.spend(state.folder.size() + kCostOfValue * state.activated.size());
  for (const auto& [name, values] : state.variables) {
    budget.spend(kCostOfValue + name.size());
    for (const auto& value : values) budget.spend(kCostOfValue + value.size());
  }
  return state;
}

std::optional<ShellSource> TaskScan::read(const std::string& path) {
  constexpr std::size_t kCostOfFile = 1000;
  auto source = files.read(path_of(path));
  budget.spend(kCostOfFile + (source ? source->text.size() : 0));
  return source;
}

std::string TaskScan::environment_at(const std::string& prefix) const {
  if (prefix == shell_gap("$CONDA_PREFIX") || prefix == shell_gap("$VIRTUAL_ENV")) return active();
  const std::filesystem::path path = path_of(prefix);
  std::string name = path.filename();
  if (path.parent_path().filename() == "envs") return name;
  if (is_listed(name, "conda miniconda miniconda3 miniforge3 anaconda3 sky-user-env") ||
      is_listed(path.native(), "/ /usr /usr/local ~/.local") || name == shell_gap("$(...)")) {
    return {};
  }
  // With the "./", no folder is taken for the conda environment of that name.
  const std::string workdir = std::string{kTaskWorkdir} + "/";
  if (!path.native().starts_with(workdir)) return path;
  return "./" + path.native().substr(workdir.size());
}

std::string TaskScan::environment_of(const std::string& program) {
  const std::size_t bin = program.rfind("/bin/");
  std::string name =
      bin == std::string::npos ? active() : environment_at(program.substr(0, bin + 1));
  const std::string python = task_python_in(shell_base_name(program));
  if (python.empty() || environment(name).python == python) return name;
  return create_environment("python" + python, python).name;
}

bool TaskScan::has_environment(const std::string& name) const {
  const auto& all = report.needs.environments;
  return std::ranges::find(all, name, &TaskEnvironment::name) != all.end();
}

TaskEnvironment& TaskScan::environment(const std::string& name) {
  auto& all = report.needs.environments;
  budget.spend(all.size());
  const auto found = std::ranges::find(all.rbegin(), all.rend(), name, &TaskEnvironment::name);
  return found != all.rend() ? *found : all.emplace_back(TaskEnvironment{.name = name});
}

TaskEnvironment& TaskScan::create_environment(const std::string& name, const std::string& python) {
  TaskEnvironment& found = environment(name);
  if (found.python == python) return found;
  return report.needs.environments.emplace_back(TaskEnvironment{.name = name, .python = python});
}

}  // namespace airgap
