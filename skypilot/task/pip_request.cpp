#include "skypilot/task/pip_request.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bundler/access.hpp"
#include "bundler/pip/syntax.hpp"

namespace airgap {
namespace {

constexpr const char* kTaskBuildAWheel =
    "build it on the head with 'pip wheel --no-deps', put the wheel in the workdir, and install "
    "that file";

bool is_task_python_archive(const std::string& name) {
  return name.ends_with(".whl") || is_sdist_name(name);
}

// "name==1.0" from "name-1.0-py3-none-any.whl" or "name-1.0.tar.gz"; empty for "main.zip".
std::string task_pin_of_archive(std::string file) {
  if (file.ends_with(".whl")) {
    const Strings parts = split(file, '-');
    return parts.size() < 2 ? "" : parts[0] + "==" + parts[1];
  }
  file.resize(contains(file, ".tar.") ? file.rfind(".tar.") : file.rfind('.'));
  const std::size_t dash = file.rfind('-');
  if (dash == std::string::npos || !parse_number(file.substr(dash + 1, 1))) return {};
  return file.replace(dash, 1, "==");
}

std::string task_pip_advice(const Strings& entries) {
  return fmt::format("in airgap.yaml, add to bundle.pip: \"{}\"", join(entries, "\", \""));
}

}  // namespace

const std::string_view kTaskPipValued =
    "-r --requirement --requirements -c --constraint --constraints -e --editable -i --index-url "
    "--extra-index-url --index --default-index -f --find-links -t --target --prefix --root --src "
    "-d --dest -w --wheel-dir --platform --python-version --implementation --abi -C "
    "--config-settings --config-setting --global-option --install-option --upgrade-strategy "
    "--no-binary --only-binary --progress-bar --root-user-action --report --log --proxy --retries "
    "--timeout --default-timeout --exists-action --trusted-host --cert --client-cert --cache-dir "
    "--use-feature --use-deprecated -p --python --index-strategy --prerelease --torch-backend "
    "--extra --group --override --overrides --link-mode --resolution --exclude-newer -P "
    "--upgrade-package --reinstall-package --refresh-package --no-build-isolation-package "
    "--python-platform --keyring-provider --allow-insecure-host --directory --project --color "
    "--config-file --with --with-requirements --with-editable --from --spec --env-file --package "
    "--prompt --python-preference --no-group --only-group --no-install-package";

void TaskPipRequest::keep(const std::string& entry, const Origin& origin) {
  scan_.report.add(entries_, entry, origin);
}

void TaskPipRequest::refuse(const Item& item, const std::string& why, const std::string& instead) {
  if (item.option != nullptr) {
    scan_.report.unknown(call_, why, instead);
  } else {
    scan_.report.unknown({item.origin, item.line, why, instead});
  }
}

void TaskPipRequest::add_option(const TaskOption& option) {
  add({option.name, option.value, scan_.state.folder, call_.origin_of(option.last), &option});
}

void TaskPipRequest::add_line(const Wanted& line, const std::string& folder) {
  if (has_ignore_comment(line.text)) return;
  const std::string text = without_pip_comment(line.text);
  if (text.empty()) return;
  Item item{.value = text, .folder = folder, .origin = line.origin, .line = text};
  if (text.starts_with('-')) std::tie(item.name, item.value) = split_pip_option(text);
  add(item);
}

void TaskPipRequest::add(const Item& item) {
  const auto is = [&](std::string_view names) { return is_listed(item.name, names); };
  if (item.name.empty() || is("-e --editable --with --with-editable --from --spec")) {
    add_requirement(item);
  } else if (is("-r --requirement --requirements --with-requirements -c --constraint "
                "--constraints")) {
    add_file(item);
  } else if (is("-i --index-url --default-index")) {
    add_index(item, "--index-url");
  } else if (is("--extra-index-url --index")) {
    add_index(item, "--extra-index-url");
  } else if (is("-f --find-links")) {
    add_index(item, "--find-links");
  } else if (is("--pre") || (is("--prerelease") && item.value == "allow")) {
    keep("--pre", item.origin);
  } else if (is("--no-index")) {
    keep(item.name, item.origin);
  } else if (is("--only-binary --no-binary --trusted-host") && is_word(item.value, ":,.-_")) {
    keep(item.name + " " + item.value, item.origin);
  } else if (is("--torch-backend")) {
    refuse(item, "--torch-backend sends uv to PyTorch's own index",
           "drop the option, and add that index to bundle.pip as --extra-index-url");
  } else if (is("--override --overrides --group")) {
    refuse(item, fmt::format("{} changes what is installed in a way that a list cannot", item.name),
           "write the result to a file with 'uv pip compile', and install from that with -r");
  }
}

void TaskPipRequest::add_file(const Item& item) {
  constexpr int kMostOpenFiles = 8;
  if (!scan_.report.require_known(call_, item.value, "the requirements file")) return;
  const std::string path = task_pod_path(item.folder, item.value);
  const std::string folder = task_pod_path(path, "..");
  if (shell_base_name(path) == "pyproject.toml") {
    ProjectUse use{.builds = false};
    for (const auto& option : call_.options(kTaskPipValued).named) {
      if (option.is("--extra")) use.extras.push_back(option.value);
      use.all_extras = use.all_extras || option.is("--all-extras");
    }
    if (const auto why = add_project(folder, use)) {
      refuse(item, *why, "write its needs to a file with 'uv pip compile', and name that");
    }
    return;
  }
  const bool constrains = is_listed(item.name, "-c --constraint --constraints");
  const auto cloned = scan_.files.in_repository(path);
  if (const auto entry =
          cloned ? std::optional{cloned->folder.string()} : scan_.files.entry_for(path);
      entry && constrains) {
    keep("-c " + *entry, item.origin);
    return;
  }
  const auto file = is_listed(item.value, "- /dev/stdin") ? call_.input : scan_.read(path);
  if (!file || constrains) {
    refuse(item, fmt::format("{} is not among the task's local files", item.value),
           "put the file in the task's workdir, and name it by its path there");
    return;
  }
  const ShellScoped deeper{open_files_, open_files_ + 1};
  if (open_files_ > kMostOpenFiles) {
    refuse(item, fmt::format("{} includes itself", item.value), "remove this line");
    return;
  }
  for (const auto& line : pip_lines_of(file->text))
    add_line({line.text, file->origin_at(line.offset)}, folder);
}

void TaskPipRequest::add_index(const Item& item, const std::string& name) {
  if (is_mirror_url(item.value)) return;
  // uv takes NAME=URL.
  const std::size_t mark = item.value.find("=http");
  const std::string place = with_login_variables(item.name == "--index" && mark != std::string::npos
                                                     ? item.value.substr(mark + 1)
                                                     : item.value);
  if (!scan_.report.require_known(call_, place, "the index")) return;
  if (!contains(place, "://")) {
    if (const auto entry = scan_.files.entry_for(task_pod_path(item.folder, place))) {
      keep(name + " " + *entry, item.origin);
    } else {
      refuse(item, fmt::format("{} is not among the task's local files", place),
             "put the folder in the task's workdir, or drop the option");
    }
    return;
  }
  keep(name + " " + place, item.origin);
  if (scan_.reaches(place)) {
    // uv lets the pod's variable win over a file, though not over its command line.
    if (name != "--index-url" || open_files_ == 0 || !call_.program().starts_with("uv")) return;
    scan_.report.rewrite({item.origin, item.line, "uv in a pod ignores a file's main index",
                          "give uv this option on its command line"});
    return;
  }
  // As the main index of the whole list, it would hide every package that it lacks.
  const std::string lost = (name == "--index-url" ? "--extra-index-url" : name) + " " + place;
  if (item.option != nullptr) {
    drop_task_option(*item.option, edits_);
    lost_.push_back(lost);
  } else {
    scan_.report.rewrite({item.origin, item.line,
                          "a pod cannot reach this index; the mirror has all wheels in one",
                          "remove it, and " + task_pip_advice({lost})});
  }
}

void TaskPipRequest::add_requirement(const Item& item) {
  if (item.value.empty()) return;
  if (const auto url = url_behind_mirror(item.value); url && !has_shell_gap(*url)) {
    scan_.report.add(scan_.report.needs.files, *url, item.origin);
    keep(*url, item.origin);
    return;
  }
  const std::string text = with_login_variables(item.value);
  if (!scan_.report.require_known(call_, text, "the package")) return;
  const std::string head = leading_pip_name(text);
  const bool has_name = !head.empty();
  std::string location{trim(text.substr(0, std::min(text.find(';'), text.find(" --hash"))))};
  const std::size_t at = location.find('@');
  const bool points =
      has_name && at != std::string::npos && !contains(location.substr(0, at), "://");
  if (points) location = trim(location.substr(at + 1));
  if (location.starts_with("file:")) location.erase(0, location.starts_with("file://") ? 7 : 5);

  if (location.starts_with("git+") && scan_.reaches(location.substr(4))) {
    add_repository(item, location);
  } else if (contains(location, "://") || location.starts_with("git+")) {
    add_remote_file(item, location);
  } else if (points || contains(location, "/") || location.starts_with('.') ||
             item.name.ends_with("editable") || item.name == "-e" ||
             is_task_python_archive(location.substr(0, location.rfind('[')))) {
    add_local(item, location);
  } else if (has_name && !head.ends_with(".txt") && !contains(text, "\n")) {
    keep(text, item.origin);
  } else {
    refuse(item, fmt::format("'{}' is not a requirement", text),
           "write NAME, NAME[EXTRA]==VERSION or -r FILE");
  }
}

void TaskPipRequest::add_remote_file(const Item& item, const std::string& location) {
  const std::string file = file_name_in(location);
  const std::string pin = is_task_python_archive(file) ? task_pin_of_archive(file) : "";
  if (!location.starts_with("http") || pin.empty()) {
    refuse(item, "it installs from a source repository, whose needs are not known",
           fmt::format("name a released version; or {}", kTaskBuildAWheel));
    return;
  }
  const std::string entry = with_login_variables(item.value);
  keep(entry, item.origin);
  // An sdist is bundled as the wheel that it builds, so its URL still leads nowhere.
  if (file.ends_with(".whl") && scan_.reaches(location)) return;
  const std::string before = entry.substr(0, entry.find(location));
  const std::size_t open = before.find('[');
  const std::string extras =
      open == std::string::npos ? "" : before.substr(open, before.find(']') + 1 - open);
  const std::string named = std::string{pin}.insert(pin.find("=="), extras);
  if (item.option != nullptr) {
    replace_task_option(*item.option, shell_quoted(named), edits_);
    lost_.push_back(entry);
  } else {
    scan_.report.rewrite({item.origin, item.line,
                          "a pod cannot reach this URL; the mirror has all wheels in one index",
                          named + "  # " + task_pip_advice({entry}), true});
  }
}

void TaskPipRequest::add_local(const Item& item, const std::string& path) {
  const std::size_t open =
      path.ends_with(']') ? std::min(path.rfind('['), path.size()) : path.size();
  const std::string extras = path.substr(open);
  const std::string place = task_pod_path(item.folder, path.substr(0, open));
  if (!is_task_python_archive(place) && scan_.files.is_in_repository(place)) {
    add_source_tree(item, place, extras);
  } else if (!is_task_python_archive(place)) {
    ProjectUse use;
    if (!extras.empty()) use.extras = split(trim(extras, "[]"), ',');
    if (const auto why = add_project(place, use)) refuse(item, *why, kTaskBuildAWheel);
  } else if (const auto entry = scan_.files.entry_for(place)) {
    keep(*entry + extras, item.origin);
  } else {
    refuse(item, fmt::format("{} is not among the task's local files", path),
           "put the file in the task's workdir and write its whole name, or install it by its URL");
  }
}

void TaskPipRequest::add_index_variables() {
  const bool by_uv = call_.program().starts_with("uv");
  const bool names_index =
      scan_.terms.mirror_https && std::ranges::any_of(entries_, [](const Wanted& entry) {
        return entry.text.starts_with("--index-url");
      });
  for (const auto& [name, option] : {std::pair{"PIP_INDEX_URL", "-i"},
                                     {"PIP_EXTRA_INDEX_URL", "--index"},
                                     {"PIP_FIND_LINKS", "-f"},
                                     {"UV_INDEX_URL", "-i"},
                                     {"UV_DEFAULT_INDEX", "-i"},
                                     {"UV_EXTRA_INDEX_URL", "--index"},
                                     {"UV_INDEX", "--index"},
                                     {"UV_FIND_LINKS", "-f"}}) {
    if (std::string_view{name}.starts_with("UV_") != by_uv) continue;
    // The command's own main index wins over these two.
    if (names_index && is_listed(name, "PIP_INDEX_URL UV_INDEX_URL")) continue;
    for (const auto& url : words_of(scan_.variable(name))) {
      add({option, url, scan_.state.folder, call_.origin(), nullptr,
           fmt::format("{}={}", name, url)});
    }
  }
}

void TaskPipRequest::finish(const std::string& environment) {
  const auto is_package = [](const Wanted& entry) {
    return !entry.text.starts_with('-') || entry.text.starts_with(kSourceTreeOption);
  };
  if (std::ranges::any_of(entries_, is_package)) {
    add_index_variables();
    // A build asks the command's own indexes for its tools.
    for (const Wanted& entry : entries_) {
      const Strings words = words_of(entry.text);
      if (words.size() != 2 || !is_listed(words[0], "--index-url --extra-index-url --find-links") ||
          !scan_.reaches(words[1]))
        continue;
      for (WantedList& tools : build_tools_) tools.push_back(entry);
    }
    build_tools_.push_back(entries_);
  }
  auto& lists = scan_.environment(environment).pip;
  for (const auto& list : build_tools_) {
    scan_.budget.spend(lists.size() * list.size());
    const auto same = [&](const WantedList& other) {
      return std::ranges::equal(list, other, {}, &Wanted::text, &Wanted::text);
    };
    if (!list.empty() && std::ranges::none_of(lists, same)) lists.push_back(list);
  }
  if (edits_.empty()) return;
  scan_.report.rewrite(call_, "a pod cannot reach the URL; the mirror has all wheels in one index",
                       edits_, task_pip_advice(lost_));
}

void scan_pip(TaskScan& scan, const TaskCall& call, const std::string& environment) {
  const TaskOptions options = call.options(kTaskPipValued);
  const std::string action = options.operand(0);
  if (action == "config" && options.operand(1) == "set" && !is_mirror_url(options.operand(3)) &&
      (options.operand(2).ends_with("index-url") || options.operand(2).ends_with("find-links"))) {
    scan.report.refuse(
        call, "it points pip at an index that a pod cannot reach",
        "remove the line, and " + task_pip_advice({"--extra-index-url " + options.operand(3)}));
  }
  if (action == "config" && options.operand(1) == "set") check_client_settings(scan, call);
  if (!is_listed(action, "install download wheel")) return;
  check_client_options(scan, call, options, "--proxy --cert");
  TaskPipRequest request{scan, call};
  for (const auto& option : options.named) request.add_option(option);
  for (std::size_t at = 1; at < options.operands.size(); ++at)
    request.add_option(options.operands[at]);
  const std::string python = options.value("--python");
  request.finish(python.empty() ? environment : scan.environment_of(python));
}

}  // namespace airgap
