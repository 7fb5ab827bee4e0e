#include <fmt/format.h>
// As bundler/ compiles it: the two must agree.
#include "core/toml.hpp"
#include "skypilot/task/pip_request.hpp"

namespace airgap {
namespace {

using TaskTomlView = toml::node_view<const toml::node>;

// False when the list holds more than strings, such as another group.
bool add_toml_strings(TaskTomlView list, const std::string& file, WantedList& entries) {
  for (std::size_t at = 0; const TaskTomlView item = list[at]; ++at) {
    if (!item.is_string()) return false;
    entries.push_back({shell_cleaned(item.value_or<std::string>("")),
                       {file, static_cast<int>(item.node()->source().begin.line)}});
  }
  return true;
}

}  // namespace

WantedList& TaskPipRequest::add_build_tools(const ShellSource& pyproject) {
  const toml::table document = toml::parse(pyproject.text);
  WantedList& tools = build_tools_.emplace_back();
  add_toml_strings(document["build-system"]["requires"], pyproject.file, tools);
  if (tools.empty()) tools = {{"setuptools", call_.origin()}, {"wheel", call_.origin()}};
  // Some back ends ask for more once a build has begun.
  const std::string backend = document["build-system"]["build-backend"].value_or<std::string>("");
  if (contains(backend, "hatchling")) tools.push_back({"editables", call_.origin()});
  if (!scan_.terms.mirror_https) return tools;
  const char* more = backend.starts_with("scikit_build") ? "cmake ninja"
                     : backend == "mesonpy"              ? "ninja patchelf"
                                                         : "";
  for (const auto& name : words_of(more)) tools.push_back({name, call_.origin()});
  return tools;
}

std::optional<std::string> TaskPipRequest::add_project(const std::string& folder,
                                                       const ProjectUse& use) try {
  constexpr int kMostOpenProjects = 4;
  const ShellScoped deeper{open_files_, open_files_ + 1};
  const auto file = scan_.read(folder + "/pyproject.toml");
  if (!file) return "it installs a source tree that has no pyproject.toml among the task's files";
  if (open_files_ > kMostOpenProjects) return "its pyproject.toml leads back to itself";
  const toml::table document = toml::parse(file->text);
  const TaskTomlView project = document["project"];
  WantedList dynamic, wanted;
  add_toml_strings(project["dynamic"], file->file, dynamic);
  for (const auto& field : dynamic) {
    if (field.text.ends_with("dependencies")) return "its dependencies are computed by its build";
  }
  if (!project) return "its pyproject.toml has no [project] table";
  if (call_.program() == "uv" &&
      (document["tool"]["uv"]["sources"] || document["tool"]["uv"]["index"])) {
    return "its pyproject.toml gives uv sources or indexes of its own";
  }

  add_toml_strings(project["dependencies"], file->file, wanted);
  const TaskTomlView optional = project["optional-dependencies"];
  Strings extras = use.extras;
  if (const toml::table* all = optional.as_table(); all != nullptr && use.all_extras) {
    for (const auto& extra : *all) extras.emplace_back(extra.first.str());
  }
  for (const auto& extra : extras) add_toml_strings(optional[trim(extra)], file->file, wanted);
  Strings groups = use.groups;
  if (use.by_uv) {
    groups.emplace_back("dev");
    add_toml_strings(document["tool"]["uv"]["dev-dependencies"], file->file, wanted);
  }
  for (const auto& group : groups) {
    if (!add_toml_strings(document["dependency-groups"][group], file->file, wanted)) {
      return fmt::format("its dependency group '{}' includes another", group);
    }
  }
  const std::string own = normalize_python_name(project["name"].value_or<std::string>(""));
  for (const auto& entry : wanted) {
    // "all = ['project[a,b]']" names the project's other extras.
    const std::size_t open = entry.text.find('[');
    const bool is_own =
        open != std::string::npos && normalize_python_name(entry.text.substr(0, open)) == own;
    add_line({is_own ? "." + entry.text.substr(open) : entry.text, entry.origin}, folder);
  }

  if (use.builds && (!use.by_uv || document["build-system"]) && !scan_.report.muted)
    add_build_tools(*file);
  return {};
} catch (const toml::parse_error& error) {
  return fmt::format("its pyproject.toml is not valid TOML on line {}", error.source().begin.line);
}

}  // namespace airgap
