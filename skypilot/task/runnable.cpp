#include "skypilot/task/runnable.hpp"

#include <fmt/format.h>

#include "core/json.hpp"
#include "skypilot/task/pod_files.hpp"
#include "skypilot/task/report.hpp"
#include "skypilot/task/yaml_script.hpp"

namespace airgap {
namespace {

TaskScript runnable_script(const YamlValue& value, const std::string& document) {
  const ShellSource source = task_script_of(value, document);
  TaskScript script{value.key(), value.lines()};
  std::size_t start = 0;
  for (const auto& line : split(script.text, '\n')) {
    const std::size_t word = line.find_first_not_of(" \t");
    script.file_lines.push_back(
        source.origin_at(start + (word == std::string::npos ? 0 : word)).line);
    start += line.size() + 1;
  }
  return script;
}

void read_runnable_variables(const YamlValue& root, RunnableTask& task) {
  for (const auto& env : root["envs"].children())
    (env ? task.envs : task.secrets)[env.key()] = env ? env.lines() : "";
  const bool is_list = root["secrets"].kind() == YamlValue::Kind::List;
  for (const auto& secret : root["secrets"].children()) {
    const std::string name =
        is_list ? secret.lines().substr(secret.lines().rfind(':') + 1) : secret.key();
    task.secrets[name] = secret && !is_list ? secret.lines() : "";
  }
}

void read_runnable_files(const YamlValue& root, RunnableTask& task) {
  const auto mount = [&](const std::string& path, const YamlValue& source) {
    if (source.kind() != YamlValue::Kind::Scalar || contains(source.text(), "://")) return;
    task.mounts.push_back(
        {path,
         task_local_path(task.file.parent_path(), with_task_variables(source.text(), task.envs)),
         source.origin(), source.text()});
  };
  const YamlValue& workdir = root["workdir"];
  mount(std::string{kTaskWorkdir}, workdir);
  for (const auto& entry : root["file_mounts"].children())
    mount(task_pod_path(std::string{kTaskWorkdir}, with_task_variables(entry.key(), task.envs)),
          entry);
  if (const YamlValue& url = workdir["url"]) {
    std::string clone = fmt::format("git clone --quiet {} .",
                                    shell_quoted(with_task_variables(url.text(), task.envs)));
    if (workdir["ref"])
      clone += " && git checkout --quiet " +
               shell_quoted(with_task_variables(workdir["ref"].text(), task.envs));
    task.scripts.push_back({"workdir", clone, {url.origin().line}});
  }
}

// The first of the resources, or of their alternatives, that has the key.
const YamlValue& resource_named(const YamlValue& resources, std::string_view key) {
  for (const char* list : {"any_of", "ordered"}) {
    for (const YamlValue* choice : resources[list].items()) {
      if ((*choice)[key] && !resources[key]) return (*choice)[key];
    }
  }
  return resources[key];
}

Strings readiness_probe_of(const YamlValue& root, const RunnableTask& task) {
  const YamlValue& probe = root["service"]["readiness_probe"];
  const auto ports = (root["service"]["ports"] ? root["service"]["ports"]
                                               : resource_named(root["resources"], "ports"))
                         .items();
  const YamlValue& path = probe.kind() == YamlValue::Kind::Map ? probe["path"] : probe;
  if (!path || ports.empty()) return {};
  Strings arguments{fmt::format("http://127.0.0.1:{}{}", split(ports[0]->text(), '-')[0],
                                with_task_variables(path.text(), task.envs))};
  if (const YamlValue& data = probe["post_data"]) {
    const std::string body =
        data.kind() == YamlValue::Kind::Scalar ? data.lines() : dump(data.as_json());
    arguments.insert(arguments.end(), {"--header", "Content-Type: application/json", "--data-raw",
                                       with_task_variables(body, task.envs)});
  }
  for (const auto& header : probe["headers"].children())
    arguments.insert(
        arguments.end(),
        {"--header", header.key() + ": " + with_task_variables(header.text(), task.envs)});
  return arguments;
}

std::string fingerprint_of(const RunnableTask& task) {
  Strings parts;
  for (const auto& script : task.scripts) {
    parts.push_back(script.name);
    for (const auto& line : lines_of(script.text)) {
      if (!trim(line).empty()) parts.emplace_back(trim(line));
    }
  }
  // Even the hash of a weak password tells too much.
  for (const auto& [name, value] : task.envs)
    parts.push_back(name + "=" + (looks_like_credential(name) ? "" : value));
  for (const auto& mount : task.mounts) parts.push_back(mount.path + "=" + mount.written);
  for (const auto& image : task.needs.pod_images) parts.push_back(image.text);
  for (const Digest& file : task.needs.files_read) parts.push_back(file.hex());
  return Digest::of(join(parts, "\n")).short_hex();
}

}  // namespace

std::string with_task_variables(std::string text,
                                const std::map<std::string, std::string>& variables) {
  for (auto one = variables.rbegin(); one != variables.rend(); ++one) {
    text = replace_all(replace_all(text, "${" + one->first + "}", one->second), "$" + one->first,
                       one->second);
  }
  return text;
}

int RunnableTask::start_of_line(int line) const {
  const Strings lines = lines_of(needs.document);
  auto at = std::min(static_cast<std::size_t>(line), lines.size());
  while (at > 1 && lines[at - 2].ends_with('\\')) --at;
  return static_cast<int>(at);
}

int RunnableTask::end_of_line(int line) const {
  const Strings lines = lines_of(needs.document);
  auto at = static_cast<std::size_t>(line);
  while (at > 0 && at < lines.size() && lines[at - 1].ends_with('\\')) ++at;
  return static_cast<int>(at);
}

std::string RunnableTask::text_of_line(int line) const {
  const Strings lines = lines_of(needs.document);
  if (line < 1 || static_cast<std::size_t>(line) > lines.size()) return {};
  std::string text = shell_cleaned(trim(lines[static_cast<std::size_t>(line) - 1], " \t\\"));
  return without_task_credentials(text);
}

std::vector<RunnableTask> read_runnable_tasks(const fs::path& file) {
  std::vector<RunnableTask> tasks;
  for (auto& needs : scan_task_file(file, {.mirror_https = true})) {
    RunnableTask& task = tasks.emplace_back(RunnableTask{file, std::move(needs)});
    const YamlValue root = YamlValue::parse(task.needs.document, file);
    read_runnable_variables(root, task);
    read_runnable_files(root, task);
    for (const char* key : {"setup", "run"}) {
      if (root[key]) task.scripts.push_back(runnable_script(root[key], task.needs.document));
    }
    task.wants_gpu = static_cast<bool>(resource_named(root["resources"], "accelerators"));
    task.readiness_probe = readiness_probe_of(root, task);
    task.fingerprint = fingerprint_of(task);
  }
  return tasks;
}

}  // namespace airgap
