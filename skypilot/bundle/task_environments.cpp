#include "skypilot/bundle/task_environments.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bundler/target.hpp"
#include "core/version.hpp"

namespace airgap {
namespace {

std::string fit_for_lock(std::string name) {
  std::ranges::replace_if(name, [](char c) { return !is_word({&c, 1}, "-_"); }, '-');
  return std::string{trim(name, "-")};
}

// Names stay while the task is edited, so that its pins do.
std::string environment_name(const BundledTask& task, std::size_t environment, std::size_t system) {
  const auto& all = task.needs.environments;
  const auto own_name = [](const TaskEnvironment& one) { return fit_for_lock(one.name); };
  std::string name = "task_" + task.name + "_" +
                     (all[environment].name.empty() ? "base" : own_name(all[environment]));
  const auto before = all.begin() + static_cast<std::ptrdiff_t>(environment);
  if (std::ranges::find(all.begin(), before, own_name(all[environment]), own_name) != before ||
      own_name(all[environment]) == "base") {
    name += fmt::format("-{}", environment + 1);
  }
  return system == 0 ? name : fmt::format("{}_image{}", name, system + 1);
}

// Empty unless the entry ends in a URL.
Strings words_up_to_url(const Wanted& entry) {
  const Strings words = words_of(replace_all(entry.text, "=http", " http"));
  return !words.empty() && is_web_url(words.back()) ? words : Strings{};
}

// A line that was rewritten names no index and no URL. bundle.pip says where its packages come
// from.
WantedList with_pip_origins(WantedList command, const WantedList& listed) {
  for (const auto& entry : listed) {
    const Strings words = words_up_to_url(entry);
    if (words.empty()) continue;
    const std::string& url = words.back();
    if (has({"-i", "--index-url", "--extra-index-url"}, words[0])) {
      command.push_back({"--extra-index-url " + url, entry.origin});
    } else if (has({"-f", "--find-links"}, words[0])) {
      command.push_back(entry);
    }
    const std::string file = normalize_python_name(file_name_in(url));
    for (auto& own : command) {
      const bool is_pinned = contains(own.text, "==") && !own.text.starts_with('-');
      const std::string start = normalize_python_name(replace_all(own.text, "==", "-")) + "-";
      if (is_pinned && file.starts_with(start)) own.text = url;
    }
  }
  return command;
}

void add_pip_command(const WantedList& command, const BundleRequest& like, BundleRequest& request) {
  // Such a command will ask its own index alone, and so cannot draw on those of bundle.pip.
  const bool stands_alone =
      like.mirror_https && std::ranges::any_of(command, [](const Wanted& entry) {
        return entry.text.starts_with("--index-url http");
      });
  request.pip = stands_alone ? command : with_pip_origins(command, like.pip);
  Strings& shared = request.shared_pip_urls.emplace();
  for (const auto& entry : like.pip) {
    if (const Strings words = words_up_to_url(entry); !words.empty())
      shared.push_back(words.back());
  }
}

// A rewritten line names a channel as the mirror does: by the end of the URL that bundle.conda has.
WantedList with_conda_origins(WantedList entries, const WantedList& listed) {
  constexpr std::string_view kOption = "--channel ";
  for (const auto& entry : listed) {
    if (!entry.text.starts_with(kOption)) continue;
    const std::string url{trim(entry.text.substr(kOption.size()), " /")};
    for (auto& own : entries) {
      const std::size_t mark = own.text.find("::");
      if (own.text.starts_with(kOption) && url.ends_with("/" + own.text.substr(kOption.size()))) {
        own.text = entry.text;
      } else if (mark != std::string::npos && url.ends_with("/" + own.text.substr(0, mark))) {
        own.text.replace(0, mark, url);
      }
    }
  }
  return entries;
}

}  // namespace

std::vector<BundledTask> read_tasks(const WantedList& files, const BundleRequest& like,
                                    const CheckOut& check_out) {
  Paths paths{like.base_dir};
  std::vector<BundledTask> tasks;
  for (const auto& file : files) {
    const fs::path path = paths.existing(file, like.base_dir);
    for (auto& needs : needs_of_task_file(fs::proximate(path), {like.mirror_https, check_out})) {
      const std::string stem = fit_for_lock(path.stem());
      std::string name = stem;
      for (int count = 2; std::ranges::find(tasks, name, &BundledTask::name) != tasks.end();
           ++count) {
        name = fmt::format("{}-{}", stem, count);
      }
      tasks.push_back({name, path.parent_path(), std::move(needs)});
    }
  }
  return tasks;
}

void check_tasks(const std::vector<BundledTask>& tasks, UnknownLines unknown, Progress& progress) {
  std::vector<TaskLine> failing;
  for (const auto& task : tasks) {
    for (const auto& warning : task.needs.warnings) progress.warn(warning);
    for (const auto* lines : {&task.needs.unknown, &task.needs.to_rewrite})
      failing.insert(failing.end(), lines->begin(), lines->end());
  }
  if (failing.empty()) return;
  const std::string report = fmt::format("{} of the tasks would fail offline:\n\n{}",
                                         count_of(failing.size(), "line"), describe(failing));
  if (unknown == UnknownLines::Refuse) {
    Strings steps;
    if (std::ranges::any_of(failing, &TaskLine::works_with_https)) steps.emplace_back(kTurnOnHttps);
    if (std::ranges::any_of(failing, &TaskLine::suggests_record))
      steps.emplace_back("run 'sky-airgap task record FILE'");
    throw Error{Code::TaskNeedsInternet, report,
                join(steps, " and ") + (steps.empty() ? "" : "; or ") +
                    "change those lines as shown, or bundle the rest with --allow-unknown"};
  }
  progress.warn(report);
}

BundleRequest request_for(const ImageSurvey& system, const BundleRequest& like) {
  BundleRequest request{like.base_dir, like.target, like.target_origin};
  request.mirror_https = like.mirror_https;
  request.target.python = system.python;
  if (!system.glibc.empty()) request.target.glibc = system.glibc;
  return request;
}

std::string conda_python_in(const Answers& answers, const std::string& environment) {
  const auto answer = answers.find(environment);
  if (answer == answers.end() || !answer->second.sections.contains("conda")) return {};
  const Pin* python = answer->second.sections.at("conda").find(ArtifactKind::Conda, "python");
  std::vector<int> numbers = Version::at_start_of(python != nullptr ? python->version : "").numbers;
  if (numbers.empty()) return {};
  numbers.resize(3);
  return fmt::format("{}.{}.{}", numbers[0], numbers[1], numbers[2]);
}

std::vector<Environment> conda_environments_of(const BundledTask& task, const BundleRequest& like,
                                               const std::vector<ImageSurvey>& systems) {
  std::vector<Environment> environments;
  for (std::size_t system = 0; system < systems.size(); ++system) {
    for (std::size_t at = 0; at < task.needs.environments.size(); ++at) {
      const TaskEnvironment& wanted = task.needs.environments[at];
      if (wanted.conda.empty()) continue;
      BundleRequest request = request_for({"", systems[system].glibc}, like);
      request.base_dir = task.folder;
      request.conda = with_conda_origins(wanted.conda, like.conda);
      if (wanted.name.empty()) {
        // What goes into the base environment must agree with conda itself.
        const Origin& origin = wanted.conda[0].origin;
        request.conda.push_back({"conda", origin});
        if (wanted.python.empty())
          request.conda.push_back({"python=" + major_minor(systems[system].python), origin});
      }
      environments.push_back({environment_name(task, at, system), request});
    }
  }
  return environments;
}

std::vector<Environment> pip_environments_of(const BundledTask& task, const BundleRequest& like,
                                             const std::vector<ImageSurvey>& systems,
                                             const Answers& answers) {
  std::vector<Environment> environments;
  for (std::size_t system = 0; system < systems.size(); ++system) {
    for (std::size_t at = 0; at < task.needs.environments.size(); ++at) {
      const TaskEnvironment& wanted = task.needs.environments[at];
      const std::string name = environment_name(task, at, system);
      std::string python = conda_python_in(answers, name);
      if (python.empty()) python = wanted.python.empty() ? systems[system].python : wanted.python;
      for (std::size_t command = 0; command < wanted.pip.size(); ++command) {
        BundleRequest request = request_for({python, systems[system].glibc}, like);
        request.base_dir = task.folder;
        request.pip_no_deps = wanted.is_recorded;
        add_pip_command(wanted.pip[command], like, request);
        environments.push_back({fmt::format("{}_pip{}", name, command + 1), request});
      }
    }
  }
  return environments;
}

}  // namespace airgap
