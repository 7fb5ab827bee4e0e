#include "skypilot/task/scan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/files.hpp"
#include "skypilot/task/programs.hpp"
#include "skypilot/task/yaml_script.hpp"

namespace airgap {
namespace {

constexpr std::string_view kTaskKeys =
    "setup run envs secrets resources workdir file_mounts service pool num_nodes config "
    "experimental";

void add_task_image(WantedList& images, const std::string& name, const Origin& origin) {
  if (std::ranges::find(images, name, &Wanted::text) == images.end())
    images.push_back({name, origin});
}

std::string without_docker_prefix(const std::string& image) {
  return image.substr(image.starts_with("docker:") ? 7 : 0);
}

// False for the first document of a pipeline, which only names it. Keys that a later SkyPilot may
// add are let through, but a misspelt `setup` would hide all that it fetches.
bool is_task_document(const YamlValue& root) {
  if (!root) return false;
  if (root.kind() != YamlValue::Kind::Map) {
    throw root.fault("is not a SkyPilot task", "give a file with keys such as 'setup:' and 'run:'");
  }
  bool is_task = false;
  const YamlValue* strange = nullptr;
  for (const auto& child : root.children()) {
    if (is_listed(child.key(), kTaskKeys)) {
      is_task = true;
    } else if (!is_listed(child.key(),
                          "name execution primary_tasks termination_delay volumes "
                          "inputs outputs event_callback")) {
      strange = &child;
      if (const auto meant = nearest(child.key(), words_of(kTaskKeys))) {
        throw child.fault("is not a key of a task", fmt::format("did you mean '{}'?", *meant));
      }
    }
  }
  if (!is_task && strange != nullptr) {
    throw strange->fault("is not a key of a SkyPilot task",
                         "give the file that you would give to 'sky launch' or 'sky serve up'");
  }
  return is_task;
}

class TaskDocumentReader {
 public:
  TaskDocumentReader(const fs::path& file, const std::string& document, const ScanTerms& terms)
      : document_(document), lines_(lines_of(document)), scan_(file.parent_path()) {
    scan_.task_file = file;
    scan_.terms = terms;
  }

  TaskNeeds read(const YamlValue& root) {
    read_variables(root);
    read_images(root);
    read_workdir(root["workdir"]);
    for (const auto& mount : section(root, "file_mounts").children()) read_mount(mount);
    for (const char* key : {"setup", "run"}) {
      if (root[key]) read_script(root[key]);
    }
    TaskNeeds needs = std::move(scan_.report.needs);
    needs.document = document_;
    needs.files_read = scan_.files.local_files_read();
    for (TaskLine& line : needs.unknown)
      line.suggests_record = scan_.terms.mirror_https && line.is_for_record();
    std::erase_if(needs.environments, [](const TaskEnvironment& environment) {
      return environment.conda.empty() && environment.pip.empty();
    });
    for (auto& environment : needs.environments) environment.name = shell_shown(environment.name);
    return needs;
  }

 private:
  static const YamlValue& section(const YamlValue& root, std::string_view key) {
    const YamlValue& value = root[key];
    if (value && value.kind() != YamlValue::Kind::Map) {
      throw value.fault("must hold 'key: value' lines", "write each on a line of its own below it");
    }
    return value;
  }

  std::string line_of(const YamlValue& value) const {
    const auto at = static_cast<std::size_t>(value.origin().line - 1);
    return at < lines_.size() ? shell_cleaned(trim(lines_[at])) : "";
  }

  void unknown(const YamlValue& value, const std::string& why, const std::string& instead) {
    const std::string line = line_of(value);
    if (!has_ignore_comment(line))
      scan_.report.unknown({.origin = value.origin(),
                            .text = line,
                            .why = why,
                            .instead = instead,
                            .needs_edit = true});
  }

  void hide(const std::string& value) {
    // Hiding every "1" or "no" would only garble the text.
    constexpr std::size_t kShortestSecret = 4;
    if (value.size() >= kShortestSecret) scan_.report.secret_values.push_back(value);
  }

  void read_variables(const YamlValue& root) {
    variables_ = {{"HOME", {"~"}}, {"PWD", {std::string{kTaskWorkdir}}}, {"@", {}}};
    for (const auto& env : section(root, "envs").children()) {
      const std::string value = env ? shell_cleaned(env.lines()) : "";
      if (value.empty()) scan_.report.unvalued.push_back(env.key());
      // SkyPilot demands a value at launch for a null, so no default in a script applies to it.
      if (!env || !value.empty())
        variables_[env.key()] = {env ? value : shell_gap("$" + env.key())};
      if (looks_like_credential(env.key())) hide(value);
      if (const auto why = why_variable_hides_mirror(scan_, env.key(), value);
          why && !has_ignore_comment(line_of(env)))
        scan_.report.rewrite({env.origin(), line_of(env), *why, "drop the line"});
    }
    const bool is_list = root["secrets"].kind() == YamlValue::Kind::List;
    for (const auto& secret : root["secrets"].children()) {
      const std::string name =
          is_list ? secret.lines().substr(secret.lines().rfind(':') + 1) : secret.key();
      scan_.report.secrets.push_back(name);
      variables_[name] = {shell_gap("$" + name)};
      if (!is_list && secret) hide(secret.lines());
    }
    variables_["SKY_AIRGAP_MIRROR"] = {shell_gap("$SKY_AIRGAP_MIRROR")};
  }

  // SkyPilot fills envs into the paths of workdir and file_mounts.
  std::string with_envs(std::string text) const {
    for (auto variable = variables_.rbegin(); variable != variables_.rend(); ++variable) {
      const std::string value = join(variable->second, " ");
      if (contains(value, "$")) continue;
      text = replace_all(replace_all(text, "${" + variable->first + "}", value),
                         "$" + variable->first, value);
    }
    return text;
  }

  void read_image(const YamlValue& image, bool on_kubernetes) {
    const std::string& name = image.text();
    if (name.starts_with("skypilot:") || has_ignore_comment(line_of(image))) return;
    const bool of_cloud = name.starts_with("ami-") || name.starts_with("projects/") ||
                          name.starts_with("ocid1.") || name.starts_with('/') ||
                          std::ranges::count(name, ':') > 2;
    if (contains(name, "$")) {
      unknown(image, "SkyPilot fills no variable into an image's name", "write the name out");
    } else if (name.starts_with("docker:") ||
               (!of_cloud && (on_kubernetes || name.find_first_of("/:") != std::string::npos))) {
      add_task_image(scan_.report.needs.pod_images, without_docker_prefix(name), image.origin());
    } else {
      unknown(image, "it names an image of a cloud's virtual machines",
              "write 'image_id: docker:IMAGE', or remove it to get the default image");
    }
  }

  void read_resources(const YamlValue& resources, bool on_kubernetes) {
    if (const YamlValue& place = resources["infra"] ? resources["infra"] : resources["cloud"]) {
      on_kubernetes =
          lower(place.text()).starts_with("k8s") || lower(place.text()).starts_with("kubernetes");
    }
    const YamlValue& image = resources["image_id"];
    if (image.kind() == YamlValue::Kind::Scalar) read_image(image, on_kubernetes);
    for (const auto& regional : image.children()) {
      if (regional) read_image(regional, on_kubernetes || regional.key() == "docker");
    }
    for (const char* key : {"any_of", "ordered"}) {
      for (const YamlValue* choice : resources[key].items()) read_resources(*choice, on_kubernetes);
    }
  }

  void read_images(const YamlValue& root) {
    read_resources(section(root, "resources"), false);
    for (const YamlValue* config : {&root["config"], &root["experimental"]["config_overrides"]}) {
      scan_sky_config(*config, scan_.report.needs);
    }
  }

  void read_workdir(const YamlValue& workdir) {
    const std::string url = workdir["url"] ? with_envs(workdir["url"].text()) : "";
    const std::string ref = workdir["ref"] ? with_envs(workdir["ref"].text()) : "";
    if (scan_.reaches(url) && !contains(url, "$") && (ref.empty() || is_git_revision(ref))) {
      GitEntry entry{.url = url, .origin = workdir["url"].origin()};
      add_task_clone(scan_, std::string{kTaskWorkdir}, entry);
      entry.revision = ref;
      add_task_clone(scan_, std::string{kTaskWorkdir}, entry);
    } else if (workdir.kind() == YamlValue::Kind::Map) {
      unknown(workdir["url"] ? workdir["url"] : workdir, "the pod would clone this git repository",
              "clone it on the head, and write 'workdir: FOLDER'");
    } else if (workdir) {
      scan_.files.mount(std::string{kTaskWorkdir}, with_envs(workdir.text()));
    }
  }

  void read_mount(const YamlValue& mount) {
    if (!mount) return;
    if (mount.kind() == YamlValue::Kind::Map) {
      unknown(mount, "it mounts a bucket, which a pod cannot reach",
              "name a folder on the head instead, or mount a volume");
      return;
    }
    const std::string source = with_envs(mount.text());
    if (source.starts_with("http://") || source.starts_with("https://")) {
      unknown(mount, "the pod would download this URL itself",
              fmt::format("remove it, and write in setup: curl -fL --create-dirs -o {} "
                          "\"$SKY_AIRGAP_MIRROR/files/{}\"",
                          mount.key(),
                          without_task_credentials(source).substr(source.find("://") + 3)));
    } else if (contains(source, "://")) {
      unknown(mount, "it copies from a bucket, which a pod cannot reach",
              "copy the files to the head, and name that folder instead");
    } else {
      scan_.files.mount(task_pod_path(std::string{kTaskWorkdir}, with_envs(mount.key())), source);
    }
  }

  void read_script(const YamlValue& value) {
    ShellSource script = task_script_of(value, document_);
    // After a plain or quoted scalar, the comment is YAML's and not the script's.
    if (!script.lines.empty() && !has_ignore_comment(script.text)) {
      for (const int line : {value.origin().line, script.lines.back()}) {
        if (!has_ignore_comment(lines_[std::min<std::size_t>(line, lines_.size()) - 1])) continue;
        scan_.ignored_lines.insert(script.lines.begin(), script.lines.end());
      }
    }
    scan_.state = {variables_};
    scan_.functions.clear();
    scan_.budget = {};
    try {
      follow_script(scan_, std::move(script));
    } catch (const ShellBudget::Spent&) {
      unknown(value, "its loops, calls or values grow too large to follow to the end",
              "write the commands that fetch something one by one, outside any loop");
    }
  }

  const std::string& document_;
  Strings lines_;
  TaskScan scan_;
  ShellVariables variables_;
};

void mark_lines_that_https_keeps(TaskNeeds& needs, const TaskNeeds& with_https) {
  std::set<std::string> failing;
  std::set<std::string> recordable;
  for (const auto* lines : {&with_https.unknown, &with_https.to_rewrite}) {
    for (const TaskLine& line : *lines) {
      if (!line.awaits_repository)
        (line.suggests_record ? recordable : failing).insert(line.origin.says(""));
    }
  }
  for (auto* lines : {&needs.unknown, &needs.to_rewrite}) {
    for (TaskLine& line : *lines) {
      line.works_with_https = !failing.contains(line.origin.says(""));
      line.suggests_record = line.works_with_https && recordable.contains(line.origin.says(""));
    }
  }
}

void scan_pod_config(const YamlValue& pod_config, TaskNeeds& needs) {
  const YamlValue& spec = pod_config["spec"];
  bool is_first = true;
  for (const char* key : {"containers", "initContainers", "ephemeralContainers"}) {
    for (const YamlValue* container : spec[key].items()) {
      if (const YamlValue& image = (*container)["image"]) {
        add_task_image(is_first ? needs.pod_images : needs.other_images, image.text(),
                       image.origin());
      }
      is_first = false;
    }
    is_first = false;
  }
  for (const YamlValue* volume : spec["volumes"].items()) {
    if (const YamlValue& image = (*volume)["image"]["reference"]) {
      add_task_image(needs.other_images, image.text(), image.origin());
    }
  }
}

}  // namespace

void scan_sky_config(const YamlValue& config, TaskNeeds& needs) {
  const YamlValue& kubernetes = config["kubernetes"];
  scan_pod_config(kubernetes["pod_config"], needs);
  for (const auto& context : kubernetes["context_configs"].children())
    scan_pod_config(context["pod_config"], needs);
}

std::vector<TaskNeeds> scan_task_file(const std::filesystem::path& file, const ScanTerms& terms) {
  std::string text;
  try {
    text = decode_text(read_file_up_to(4, "a task", file));
  } catch (const Error& error) {
    throw Error{Code::Config, error.cause, "give the path of a SkyPilot task or service file"};
  }
  std::vector<TaskNeeds> tasks;
  bool is_empty = true;
  for (const auto& document : task_documents_of(text, file)) {
    const YamlValue root = YamlValue::parse(document, file);
    is_empty = is_empty && !root;
    if (!is_task_document(root)) continue;
    TaskNeeds& needs = tasks.emplace_back(TaskDocumentReader{file, document, terms}.read(root));
    if (terms.mirror_https || (needs.unknown.empty() && needs.to_rewrite.empty())) continue;
    mark_lines_that_https_keeps(
        needs, TaskDocumentReader{file, document, {.mirror_https = true}}.read(root));
  }
  if (is_empty) {
    throw Error{Code::Config, Origin{file}.says("the file holds no task"),
                "give a file with keys such as 'setup:' and 'run:'"};
  }
  if (tasks.empty()) tasks.emplace_back();  // A name alone is a task, and gets a pod.
  return tasks;
}

}  // namespace airgap
