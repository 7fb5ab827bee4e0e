#include <fmt/format.h>

#include "cli/commands/commands.hpp"
#include "cli/terminal/console.hpp"
#include "cli/terminal/output.hpp"
#include "core/json.hpp"
#include "skypilot/task/scan.hpp"

namespace airgap {
namespace {

Strings shown_task_entries(const WantedList& entries) {
  Strings shown;
  for (const auto& entry : entries) add_once(shown, without_task_credentials(entry.text));
  return shown;
}

// The tasks of a pipeline, as one.
TaskNeeds merged_task_needs(const std::vector<TaskNeeds>& tasks) {
  TaskNeeds all;
  const auto append = [](auto& to, const auto& from) {
    to.insert(to.end(), from.begin(), from.end());
  };
  for (const auto& task : tasks) {
    for (const auto list :
         {&TaskNeeds::pod_images, &TaskNeeds::other_images, &TaskNeeds::apt, &TaskNeeds::models,
          &TaskNeeds::datasets, &TaskNeeds::files, &TaskNeeds::git}) {
      append(all.*list, task.*list);
    }
    append(all.environments, task.environments);
    append(all.warnings, task.warnings);
    append(all.unknown, task.unknown);
    append(all.to_rewrite, task.to_rewrite);
  }
  return all;
}

Strings task_images(const TaskNeeds& needs) {
  WantedList images = needs.pod_images;
  images.insert(images.end(), needs.other_images.begin(), needs.other_images.end());
  return shown_task_entries(images);
}

Json task_lines_json(const std::vector<TaskLine>& lines) {
  Json list = Json::array();
  for (const auto& line : lines) {
    list.push_back({{"file", line.origin.file},
                    {"line", line.origin.line},
                    {"text", line.text},
                    {"why", line.why},
                    {"instead", line.instead}});
    if (line.awaits_repository) list.back()["settled_by"] = "bundle";
    if (line.suggests_record && !line.works_with_https) list.back()["settled_by"] = "record";
    if (line.works_with_https) list.back()["works_with"] = "mirror_https";
  }
  return list;
}

Json task_needs_json(const TaskNeeds& needs) {
  Strings pip, conda;
  const auto add_packages = [](Strings& packages, const Strings& entries) {
    for (const auto& entry : entries) {
      if (!entry.starts_with('-')) add_once(packages, entry);
    }
  };
  Json environments = Json::array();
  for (const auto& environment : needs.environments) {
    std::vector<Strings> commands;
    for (const auto& command : environment.pip)
      add_packages(pip, commands.emplace_back(shown_task_entries(command)));
    add_packages(conda, shown_task_entries(environment.conda));
    Json& json = environments.emplace_back(Json{{"name", environment.name},
                                                {"python", environment.python},
                                                {"conda", shown_task_entries(environment.conda)}});
    json["pip"] = commands;
  }
  return {{"ok", true},
          {"pip", pip},
          {"conda", conda},
          {"apt", shown_task_entries(needs.apt)},
          {"images", task_images(needs)},
          {"models", shown_task_entries(needs.models)},
          {"datasets", shown_task_entries(needs.datasets)},
          {"git", shown_task_entries(needs.git)},
          {"files", shown_task_entries(needs.files)},
          {"environments", environments},
          {"unknown", task_lines_json(needs.unknown)},
          {"rewrite", task_lines_json(needs.to_rewrite)}};
}

void print_task_needs(const TaskNeeds& needs) {
  print_line("images");
  if (needs.pod_images.empty()) print_wrapped("(the default image)");
  for (const auto& image : task_images(needs)) print_wrapped(image);
  for (const auto& environment : needs.environments) {
    print_line(fmt::format("environment {}{}",
                           environment.name.empty() ? "of the image" : environment.name,
                           environment.python.empty() ? "" : ", Python " + environment.python));
    if (!environment.conda.empty())
      print_wrapped("conda: " + join(shown_task_entries(environment.conda), ", "));
    for (const auto& command : environment.pip)
      print_wrapped("pip: " + join(shown_task_entries(command), ", "));
  }
  if (!needs.apt.empty()) {
    print_line("apt");
    print_wrapped(join(shown_task_entries(needs.apt), ", "));
  }
  for (const auto& [title, entries] : {std::pair{"models", &needs.models},
                                       {"datasets", &needs.datasets},
                                       {"files", &needs.files},
                                       {"git", &needs.git}}) {
    if (!entries->empty()) print_line(title);
    for (const auto& entry : shown_task_entries(*entries)) print_wrapped(entry);
  }
  if (!needs.to_rewrite.empty()) {
    print_line("\nListed above, but these lines fail offline as they stand:\n");
    print_line(trim(describe(needs.to_rewrite), "\n"));
  }
  std::vector<TaskLine> unknown = needs.unknown;
  if (const std::size_t later =
          std::erase_if(unknown, [](const TaskLine& line) { return line.awaits_repository; }))
    print_line(
        fmt::format("\n'bundle' will read the repositories for {} more.", count_of(later, "line")));
  if (!unknown.empty()) {
    print_line("\nUnknown: what these lines fetch cannot be bundled from their text:\n");
    print_line(trim(describe(unknown), "\n"));
  }
  const std::size_t count = unknown.size() + needs.to_rewrite.size();
  print_line(count == 0 ? "\nNo line to change. List the file under bundle.tasks in airgap.yaml."
                        : fmt::format("\n{} to make before this runs offline.",
                                      count_of(count, "change")));
}

}  // namespace

int task_scan_command(const CommonOptions& common, const TaskArguments& arguments) {
  const TaskNeeds needs =
      merged_task_needs(needs_of_task_file(arguments.file, {.mirror_https = arguments.https}));
  for (const auto& warning : needs.warnings) Console{}.warn(warning);
  if (common.json) {
    print_json(task_needs_json(needs));
  } else {
    print_task_needs(needs);
  }
  return 0;
}

}  // namespace airgap
