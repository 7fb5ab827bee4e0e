// pip's installs from a repository that the bundle pins.
#include <fmt/format.h>

#include "bundler/pip/syntax.hpp"
#include "core/toml.hpp"
#include "core/url.hpp"
#include "skypilot/task/pip_request.hpp"

namespace airgap {
namespace {

// setuptools installs these during a build. Absent when setup.py computes them.
std::optional<Strings> setup_requires_in(const std::string& code) {
  const std::size_t key = code.find("setup_requires");
  if (key == std::string::npos) return Strings{};
  const std::size_t open = code.find_first_not_of(" =\n", key + 14);
  if (open == std::string::npos || code[open] != '[') return {};
  Strings names;
  for (std::size_t at = open + 1; (at = code.find_first_not_of(" ,\n", at)) != std::string::npos;) {
    if (code[at] == ']') return names;
    const std::size_t end = code.find(code[at] == '#' ? '\n' : code[at], at + 1);
    if (!contains("\"'#", code.substr(at, 1)) || end == std::string::npos) break;
    if (code[at] != '#') names.push_back(code.substr(at + 1, end - at - 1));
    at = end + 1;
  }
  return {};
}

// Of setup.cfg: the value, and the indented lines below it.
Strings setup_requires_in_config(const std::string& text) {
  Strings names;
  bool is_inside = false;
  for (const auto& line : lines_of(text)) {
    const bool starts = line.starts_with("setup_requires");
    is_inside = starts || (is_inside && (line.starts_with(' ') || line.starts_with('\t')));
    const std::string value = without_pip_comment(starts ? line.substr(line.find('=') + 1) : line);
    if (is_inside && !value.empty()) names.push_back(value);
  }
  return names;
}

}  // namespace

// "git+URL[@REVISION][#subdirectory=FOLDER]"
void TaskPipRequest::add_repository(const Item& item, const std::string& location) {
  const std::string text = location.substr(0, location.find('#'));
  const std::string url = text.substr(0, text.find('['));
  GitEntry entry;
  try {
    entry = GitEntry::parse({url, item.origin});
  } catch (const Error& error) {
    return refuse(item, "it names no repository and revision", error.remedy);
  }
  // Parsing filled in the head's variables, whose values must not be printed.
  entry.url =
      url.substr(4, url.size() - 4 - (entry.revision.empty() ? 0 : entry.revision.size() + 1));
  if (entry.revision.empty()) entry.revision = "HEAD";
  std::string folder = "/tmp/" + entry.name() + "@" + entry.revision;
  add_task_clone(scan_, folder, entry);
  for (const auto& pair : split(location.substr(std::min(text.size() + 1, location.size())), '&')) {
    if (pair.starts_with("subdirectory="))
      folder = task_pod_path(folder, pair.substr(13, pair.find('[') - 13));
  }
  // They may follow the name, the URL or "#egg=NAME".
  const std::size_t open = std::min(item.value.find('['), item.value.size());
  add_source_tree(item, folder, item.value.substr(open, item.value.find(']') + 1 - open));
}

// Only a build can tell what a setup.py needs, so the tree itself goes to the resolver.
void TaskPipRequest::add_source_tree(const Item& item, const std::string& folder,
                                     const std::string& extras) try {
  if (scan_.report.muted) return;
  const auto tree = scan_.files.in_repository(folder);
  const auto project = scan_.read(folder + "/pyproject.toml");
  const auto setup = scan_.read(folder + "/setup.py");
  if (!tree || (!project && !setup))
    return refuse(item, "it installs a source tree whose pyproject.toml or setup.py cannot be read",
                  "check the folder's name and the revision");
  if (scan_.files.has_written_needs_in(folder))
    return refuse(item, "the task changes the files that say what this tree needs",
                  "install the added packages with a command of their own");
  const toml::table document = toml::parse(project.value_or(ShellSource{}).text);
  if (call_.program() == "uv" &&
      (document["tool"]["uv"]["sources"] || document["tool"]["uv"]["index"]))
    return refuse(item, "its pyproject.toml gives uv sources or indexes of its own",
                  "install it with pip");
  keep(fmt::format("{} {}{} {}", kSourceTreeOption, percent_encode_path(tree->label),
                   replace_all(extras, " ", ""), tree->folder.string()),
       item.origin);
  if (call_.options(kTaskPipValued).find("--no-build-isolation") != nullptr) return;
  WantedList& tools = add_build_tools(project.value_or(ShellSource{}));
  const auto more = setup_requires_in(setup.value_or(ShellSource{}).text);
  if (!more) {
    return refuse(item,
                  "its setup.py computes setup_requires, the packages that its build installs",
                  fmt::format("list its needs under bundle.pip and its URL under bundle.git, {}",
                              kThenIgnoreTheLine));
  }
  for (const auto& name :
       setup_requires_in_config(scan_.read(folder + "/setup.cfg").value_or(ShellSource{}).text))
    tools.push_back({shell_cleaned(name), item.origin});
  for (const auto& name : *more) tools.push_back({shell_cleaned(name), item.origin});
} catch (const toml::parse_error& error) {
  refuse(item,
         fmt::format("its pyproject.toml is not valid TOML on line {}", error.source().begin.line),
         "name another revision");
}

}  // namespace airgap
