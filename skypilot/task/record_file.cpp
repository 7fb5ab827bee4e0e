#include "skypilot/task/record_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/files.hpp"
#include "skypilot/task/runnable.hpp"
#include "skypilot/task/yaml_script.hpp"
#include "yaml/tree.hpp"

namespace airgap {
namespace {

constexpr std::uint64_t kRecordFormat = 1;
constexpr auto kEndingNames =
    std::to_array<std::string_view>({"finished", "ready", "time limit", "failed"});
constexpr const char* kRecordAgain = "run 'sky-airgap task record' on the task again";

YamlTree record_list(const Strings& texts) {
  std::vector<YamlTree> items;
  items.reserve(texts.size());
  for (const auto& text : texts) items.push_back(YamlTree::text(text));
  return YamlTree::list(std::move(items));
}

YamlTree tree_of(const RecordedLine& line) {
  std::vector<std::pair<std::string, YamlTree>> entries{{"line", YamlTree::text(line.text)}};
  if (!line.python.empty()) entries.emplace_back("python", YamlTree::text(line.python));
  for (const auto& [name, list] : line.lists) {
    Strings texts;
    texts.reserve(list.size());
    for (const auto& entry : list) texts.push_back(entry.text);
    entries.emplace_back(name, record_list(texts));
  }
  return YamlTree::map(std::move(entries));
}

RecordedLine recorded_line_in(const YamlValue& item) {
  item.allow_only({"line", "python", "pip", "conda", "apt", "files", "git", "models", "datasets",
                   "not_bundled"});
  RecordedLine line;
  for (const auto& child : item.children()) {
    if (child.key() == "line") {
      line.text = child.lines();
    } else if (child.key() == "python") {
      line.python = child.text();
    } else {
      for (const YamlValue* entry : child.items())
        line.lists[child.key()].push_back({entry->text(), entry->origin()});
    }
  }
  return line;
}

TaskRecord record_in(const YamlValue& root) {
  if (root["format"] && root["format"].number(1, UINT32_MAX) > kRecordFormat) {
    throw Error{Code::FormatTooNew, root.origin().says("a newer sky-airgap wrote this record"),
                std::string{"upgrade, or "} + kRecordAgain};
  }
  root.allow_only({"format", "task", "fetched", "not_run", "ended"});
  // `ended` stands last, so a file that was cut short lacks it.
  const auto* ending = std::ranges::find(kEndingNames, root["ended"] ? root["ended"].text() : "");
  if (!root["task"] || ending == kEndingNames.end())
    throw Error{Code::Config, root.origin().says("this is not a whole record"), kRecordAgain};
  TaskRecord record{root["task"].text(), static_cast<TaskEnding>(ending - kEndingNames.begin())};
  for (const YamlValue* item : root["fetched"].items())
    record.lines.push_back(recorded_line_in(*item));
  for (const YamlValue* item : root["not_run"].items()) record.not_run.push_back(item->lines());
  return record;
}

// pip may have downloaded several versions of a package, and one list can pin only one.
std::vector<WantedList> recorded_pip_commands(const WantedList& entries) {
  WantedList options;
  std::ranges::copy_if(entries, std::back_inserter(options),
                       [](const Wanted& entry) { return entry.text.starts_with('-'); });
  std::vector<WantedList> commands;
  std::map<std::string, std::size_t> versions;
  for (const auto& entry : entries) {
    if (entry.text.starts_with('-')) continue;
    const std::size_t at = versions[entry.text.substr(0, entry.text.find('='))]++;
    if (at == commands.size()) commands.push_back(options);
    commands[at].push_back(entry);
  }
  return commands;
}

void add_recorded_line(RecordedLine line, TaskNeeds& needs) {
  for (const auto& [name, list] : {std::pair{"apt", &needs.apt},
                                   {"files", &needs.files},
                                   {"git", &needs.git},
                                   {"models", &needs.models},
                                   {"datasets", &needs.datasets}}) {
    for (const auto& entry : line.lists[name]) {
      if (std::ranges::find(*list, entry.text, &Wanted::text) == list->end())
        list->push_back(entry);
    }
  }
  // Apart, as nothing says that the wheels went into the conda environment.
  const std::string name = "recorded-" + Digest::of(line.text).hex().substr(0, 6);
  if (!line.lists["conda"].empty())
    needs.environments.push_back({.name = name + "-conda", .conda = line.lists["conda"]});
  if (!line.lists["pip"].empty())
    needs.environments.push_back({.name = name,
                                  .python = line.python,
                                  .pip = recorded_pip_commands(line.lists["pip"]),
                                  .is_recorded = true});
}

// The fingerprint cannot cover a repository's files, which `bundle --update` may change.
void warn_of_settled_repositories(const RunnableTask& task, const TaskRecord& record,
                                  TaskNeeds& needs) {
  for (const TaskLine& reader : task.needs.unknown) {
    const auto is_settled_below = [&](const TaskLine& line) {
      return line.suggests_record && line.caller.line == reader.caller.line &&
             !has(record.not_run, line.caller.text);
    };
    if (reader.awaits_repository && std::ranges::any_of(needs.unknown, is_settled_below))
      add_once(needs.warnings, Origin{task.file, reader.caller.line}.says(
                                   "only the record tells what this repository's script fetches; "
                                   "after each new commit, record again or rehearse"));
  }
}

void settle_unknown_lines(const TaskRecord& record, TaskNeeds& needs) {
  for (TaskLine& line : needs.unknown) {
    if (!has(record.not_run, line.caller.text) || !std::exchange(line.suggests_record, false))
      continue;
    line.why += ", and the recording did not run it to its end";
  }
  std::erase_if(needs.unknown, [](const TaskLine& line) { return line.suggests_record; });
}

}  // namespace

std::string_view name_of(TaskEnding ending) {
  return kEndingNames.at(static_cast<std::size_t>(ending));
}

fs::path record_path_of(const fs::path& task_file) { return task_file.native() + ".record"; }

std::string record_text(const std::vector<TaskRecord>& records) {
  Strings documents;
  for (const auto& record : records) {
    std::vector<std::pair<std::string, YamlTree>> entries{
        {"format", YamlTree::plain(std::to_string(kRecordFormat))},
        {"task", YamlTree::text(record.fingerprint)}};
    std::vector<YamlTree> lines;
    std::ranges::transform(record.lines, std::back_inserter(lines), tree_of);
    if (!lines.empty()) entries.emplace_back("fetched", YamlTree::list(std::move(lines)));
    if (!record.not_run.empty()) entries.emplace_back("not_run", record_list(record.not_run));
    entries.emplace_back("ended", YamlTree::text(std::string{name_of(record.ending)}));
    documents.push_back(join(yaml_block_lines(YamlTree::map(std::move(entries)), {}), "\n") + "\n");
  }
  return "# Written by 'sky-airgap task record'. 'bundle' adds this to what it reads in the task,\n"
         "# so packages and repositories that a line itself names are left out.\n" +
         join(documents, "---\n");
}

std::vector<TaskRecord> read_records_of(const fs::path& task_file) {
  const fs::path path = record_path_of(task_file);
  const auto bytes = read_file_if_present(path);
  if (!bytes) return {};
  std::vector<TaskRecord> records;
  for (const auto& document : task_documents_of(decode_text(*bytes), path)) {
    if (const YamlValue root = YamlValue::parse(document, path)) records.push_back(record_in(root));
  }
  if (records.empty())
    throw Error{Code::Config, Origin{path}.says("the record is empty"), kRecordAgain};
  return records;
}

std::vector<TaskNeeds> needs_of_task_file(const fs::path& file, const ScanTerms& terms) {
  std::vector<TaskNeeds> tasks = scan_task_file(file, terms);
  const std::vector<TaskRecord> records =
      terms.mirror_https ? read_records_of(file) : std::vector<TaskRecord>{};
  if (records.empty()) return tasks;
  const std::vector<RunnableTask> runnable = read_runnable_tasks(file);
  bool is_current = records.size() == tasks.size();
  for (std::size_t at = 0; at < std::min(records.size(), tasks.size()); ++at) {
    const TaskRecord& record = records[at];
    for (const auto& line : record.lines) add_recorded_line(line, tasks[at]);
    if (record.fingerprint != runnable.at(at).fingerprint) {
      is_current = false;
      continue;
    }
    warn_of_settled_repositories(runnable.at(at), record, tasks[at]);
    settle_unknown_lines(record, tasks[at]);
    if (record.ending == TaskEnding::TimeLimit)
      tasks[at].warnings.push_back(Origin{file}.says("it was recorded only until a time limit"));
    if (record.ending == TaskEnding::Failed)
      tasks[at].warnings.push_back(
          Origin{file}.says("it was recorded only as far as it ran without a GPU"));
  }
  if (!is_current)
    tasks[0].warnings.push_back(
        Origin{file}.says(fmt::format("it has changed since it was recorded; {}", kRecordAgain)));
  return tasks;
}

}  // namespace airgap
