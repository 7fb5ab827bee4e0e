#include <fmt/format.h>

#include <algorithm>

#include "bundler/access.hpp"
#include "bundler/conda/list.hpp"
#include "skypilot/task/pip_request.hpp"
#include "yaml/value.hpp"

namespace airgap {
namespace {

constexpr std::string_view kTaskCondaValued =
    "-n --name -p --prefix -c --channel -f --file --clone --solver --cwd -r --root-prefix "
    "--revision --repodata-fn --subdir --platform --channel-priority";
constexpr const char* kTaskChannelWhy =
    "a pod cannot reach a channel by its URL; the mirror serves it by name";

std::string task_conda_environment(const TaskScan& scan, const std::string& name) {
  if (contains(name, "/")) return scan.environment_at(name);
  return name == "base" ? "" : name;
}

// What one command asks conda for, as entries of a conda list.
class TaskCondaRequest {
 public:
  TaskCondaRequest(TaskScan& scan, const TaskCall& call)
      : scan_(scan), call_(call), pip_(scan, call) {}

  void add_channel(const Wanted& channel, const TaskOption* option) {
    const std::string text = with_login_variables(channel.text);
    if (is_mirror_url(text) || !scan_.report.require_known(call_, text, "the channel")) return;
    if (text.starts_with('.') || text.starts_with('/') || text.starts_with('~')) {
      if (const auto entry = scan_.files.entry_for(scan_.path_of(text))) {
        entries_.push_back({"--channel " + *entry, channel.origin});
      } else {
        report_missing(text);
      }
      return;
    }
    entries_.push_back({"--channel " + text, channel.origin});
    if (contains(text, "://")) rewrite_channel({text, channel.origin}, "", option);
  }

  void add_spec(const Wanted& written, const TaskOption* option) {
    const Wanted spec{with_login_variables(written.text), written.origin};
    if (!scan_.report.require_known(call_, spec.text, "the package")) return;
    if (!is_word(conda_name_in(spec.text), "-_.") || contains(spec.text, "\n") ||
        is_listed(fs::path{spec.text}.extension().native(), ".conda .bz2 .yml .yaml .txt")) {
      scan_.report.refuse(call_, fmt::format("'{}' is not a conda spec", spec.text),
                          "write NAME, NAME=VERSION or CHANNEL::NAME");
      return;
    }
    entries_.push_back(spec);
    if (const std::size_t mark = spec.text.rfind("::");
        mark != std::string::npos && contains(spec.text, "://")) {
      rewrite_channel({spec.text.substr(0, mark), spec.origin}, spec.text.substr(mark), option);
    }
  }

  // Gives the name that an environment file holds.
  std::string add_file(const std::string& path) {
    if (!scan_.report.require_known(call_, path, "the file")) return {};
    const auto file = scan_.read(path);
    if (!file) {
      report_missing(path);
      return {};
    }
    if (path.ends_with(".yml") || path.ends_with(".yaml")) return add_environment_file(*file, path);
    std::size_t offset = 0;
    for (const auto& line : lines_of(file->text)) {
      const std::string spec{trim(line.substr(0, line.find('#')))};
      if (!spec.empty() && !has_ignore_comment(line))
        add_spec({spec, file->origin_at(offset)}, nullptr);
      offset += line.size() + 1;
    }
    return {};
  }

  void finish(const std::string& name, std::optional<std::string> python) {
    for (const auto& entry : entries_) {
      if (conda_name_in(entry.text) != "python") continue;
      const std::string asked = task_python_in(entry.text.substr(entry.text.rfind("python") + 1));
      if (!asked.empty()) python = asked;
    }
    // Two versions of one package cannot be solved together, so the later one starts a new list.
    const TaskEnvironment& before = scan_.environment(name);
    scan_.budget.spend(before.conda.size() * (entries_.size() + 1) * 16);
    WantedList kept = before.conda;
    const std::size_t replaced = std::erase_if(kept, [&](const Wanted& old) {
      return std::ranges::any_of(entries_, [&](const Wanted& entry) { return clash(old, entry); });
    });
    if (replaced > 0 || python.value_or(before.python) != before.python) {
      TaskEnvironment next{name, python.value_or(before.python), std::move(kept)};
      scan_.report.needs.environments.push_back(std::move(next));
    }
    WantedList& list = scan_.environment(name).conda;
    for (const auto& entry : entries_) scan_.report.add(list, entry.text, entry.origin);
    pip_.finish(name);
  }

 private:
  static bool clash(const Wanted& one, const Wanted& other) {
    const auto is_pinned = [](const Wanted& spec) {
      return !spec.text.starts_with('-') && spec.text.find_first_of("=<> ") != std::string::npos;
    };
    return one.text != other.text && is_pinned(one) && is_pinned(other) &&
           conda_name_in(one.text) == conda_name_in(other.text);
  }

  void report_missing(const std::string& path) {
    scan_.report.unknown(call_, fmt::format("{} is not among the task's local files", path),
                         "put it in the task's workdir, and name it by its path there");
  }

  void rewrite_channel(const Wanted& url, const std::string& spec, const TaskOption* option) {
    if (scan_.reaches(url.text)) return;
    const auto parsed = Url::parse(public_url(url.text));
    const std::string path{trim(parsed ? parsed->path : "", "/")};
    // As the mirror names it: the last folder, or NAME/label/LABEL.
    const std::string name = path.substr(path.rfind('/', path.rfind("/label/") - 1) + 1) + spec;
    const std::string note =
        fmt::format("in airgap.yaml, add to bundle.conda: \"--channel {}\"", url.text);
    if (option == nullptr) {
      scan_.report.rewrite(
          {url.origin, url.text + spec, kTaskChannelWhy, name + "  # " + note, true});
      return;
    }
    TaskEdits edits;
    replace_task_option(*option, shell_quoted(name), edits);
    if (name.empty()) drop_task_option(*option, edits);
    scan_.report.rewrite(call_, kTaskChannelWhy, edits, note);
  }

  std::string add_environment_file(const ShellSource& file, const std::string& path) try {
    if (!scan_.report.require_known(call_, file.text, "the environment file")) return {};
    const auto wanted = [&](const YamlValue& value) {
      return Wanted{value.text(), file.origin_at(value.offset)};
    };
    const auto is_ignored = [&](const YamlValue& value) {
      const std::string_view rest = std::string_view{file.text}.substr(value.offset);
      return has_ignore_comment(rest.substr(0, rest.find('\n')));
    };
    const YamlValue root = YamlValue::parse(file.text, path);
    for (const YamlValue* channel : root["channels"].items())
      add_channel(wanted(*channel), nullptr);
    for (const YamlValue* item : root["dependencies"].items()) {
      if (item->kind() != YamlValue::Kind::Map && !is_ignored(*item))
        add_spec(wanted(*item), nullptr);
      for (const YamlValue* line : (*item)["pip"].items()) {
        if (!is_ignored(*line)) pip_.add_line(wanted(*line), scan_.path_of(path + "/.."));
      }
    }
    return root["name"] ? root["name"].text() : "";
  } catch (const Error& error) {
    scan_.report.refuse(call_, error.cause, error.remedy);
    return {};
  }

  TaskScan& scan_;
  const TaskCall& call_;
  TaskPipRequest pip_;
  WantedList entries_;
};

std::optional<std::string> task_conda_target(const TaskScan& scan, const TaskOptions& options) {
  const TaskOption* given = options.find("-n --name -p --prefix");
  if (given == nullptr) return {};
  return given->is("-p --prefix") ? scan.environment_at(given->value)
                                  : task_conda_environment(scan, given->value);
}

void scan_conda_install(TaskScan& scan, const TaskCall& call, const TaskOptions& options) {
  const bool from_file = options.operand(0) == "env";
  TaskCondaRequest request{scan, call};
  for (const auto& channel : Strings{scan.conda_channels}) {
    request.add_channel({channel, call.origin()}, nullptr);
  }
  std::string named;
  for (const auto& option : options.named) {
    if (option.is("-c --channel"))
      request.add_channel({option.value, call.origin_of(option.last)}, &option);
    if (option.is("-f --file")) named = request.add_file(option.value);
  }
  if (from_file && options.find("-f --file") == nullptr)
    named = request.add_file("environment.yml");
  for (std::size_t at = 1; !from_file && at < options.operands.size(); ++at) {
    const TaskOption& operand = options.operands[at];
    request.add_spec({operand.value, call.origin_of(operand.first)}, &operand);
  }
  if (options.find("--all --update-all") != nullptr) {
    scan.report.unknown(call, "it updates whatever the environment holds",
                        "drop the line, or name the packages to update");
  }
  std::optional<std::string> python;
  if (const TaskOption* clone = options.find("--clone")) {
    python = scan.environment(task_conda_environment(scan, clone->value)).python;
  }
  const std::string fallback = named.empty() ? scan.active() : task_conda_environment(scan, named);
  request.finish(task_conda_target(scan, options).value_or(fallback), python);
}

void scan_conda_config(TaskScan& scan, const TaskCall& call, const TaskOptions& options) {
  if (options.find("--add --append --prepend") == nullptr || options.operand(1) != "channels")
    return;
  const std::string channel = options.operand(2);
  if (contains(channel, "://") && !scan.reaches(channel)) {
    scan.report.refuse(call, kTaskChannelWhy,
                       fmt::format("drop the line, give the installs '-c NAME', and in airgap.yaml "
                                   "add to bundle.conda: \"--channel {}\"",
                                   channel));
  } else {
    Strings& channels = scan.conda_channels;
    channels.insert(options.find("--append") != nullptr ? channels.end() : channels.begin(),
                    channel);
  }
}

}  // namespace

void scan_conda(TaskScan& scan, const TaskCall& call) {
  const TaskOptions options = call.options(kTaskCondaValued);
  const std::string action = options.operand(0);
  if (is_listed(action, "create install update upgrade") ||
      (action == "env" && is_listed(options.operand(1), "create update"))) {
    scan_conda_install(scan, call, options);
  } else if (action == "activate") {
    scan.state.activated.push_back(task_conda_environment(scan, options.operand(1)));
  } else if (action == "deactivate") {
    if (!scan.state.activated.empty()) scan.state.activated.pop_back();
  } else if (action == "config") {
    check_client_settings(scan, call);
    scan_conda_config(scan, call, options);
  } else if (const TaskOptions own = call.leading_options(kTaskCondaValued, 2);
             action == "run" && own.operands.size() == 2) {
    const ShellScoped inside{scan.state.activated,
                             Strings{task_conda_target(scan, own).value_or(scan.active())}};
    follow_command(scan, call.from(own.operands[1].first));
  }
}

}  // namespace airgap
