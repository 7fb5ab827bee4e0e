#include <fmt/format.h>

#include <algorithm>

#include "skypilot/task/pip_request.hpp"

namespace airgap {
namespace {

constexpr std::string_view kTaskImagePython = "3.10";

bool pod_has_python(TaskScan& scan, const std::string& python) {
  const WantedList& debs = scan.report.needs.apt;
  return python == kTaskImagePython || scan.environment(scan.active()).python == python ||
         std::ranges::any_of(debs, [&](const Wanted& deb) {
           return deb.text.starts_with("python") && task_python_in(deb.text) == python;
         });
}

// Makes the environment for a `--python`, through conda when that is a version that a pod lacks.
void provide_task_python(TaskScan& scan, const TaskCall& call, const TaskOption& option,
                         const std::string& environment) {
  if (!scan.report.require_known(call, option.value, "the Python")) return;
  if (contains(option.value, "/")) {
    const std::string python = scan.environment(scan.environment_of(option.value)).python;
    scan.create_environment(environment, python);
    return;
  }
  const std::string python = task_python_in(option.value);
  const bool present = python.empty() || pod_has_python(scan, python);
  TaskEnvironment& made = scan.create_environment(environment, python);
  if (present) return;
  const std::string spec = "python=" + option.value.substr(option.value.find(python));
  scan.report.add(made.conda, spec, call.origin());
  // A pod then has "python3.12" and the like on its PATH.
  const bool is_minor_version = spec == "python=" + python;
  if (scan.terms.mirror_https && is_minor_version) return;
  const std::string prefix = "~/python" + python;
  TaskEdits edits;
  replace_task_option(option, prefix + "/bin/python", edits);
  scan.report.rewrite_after(
      fmt::format("conda create -y -p {} {}", prefix, spec), call,
      fmt::format("the default image has only Python {}, and uv cannot download another offline",
                  kTaskImagePython),
      edits);
}

// With the Python that the command's `--python` asks for, or else that of `parent`.
void create_uv_environment(TaskScan& scan, const TaskCall& call, const TaskOptions& options,
                           const std::string& name, const std::string& parent) {
  if (const TaskOption* python = options.find("-p --python")) {
    provide_task_python(scan, call, *python, name);
  } else {
    scan.create_environment(name, std::string{scan.environment(parent).python});
  }
}

void scan_uv_pip(TaskScan& scan, const TaskCall& call, const TaskOptions& options) {
  const std::string action = options.operand(1);
  if (!is_listed(action, "install sync compile")) return;
  TaskPipRequest request{scan, call};
  for (const auto& option : options.named) request.add_option(option);
  for (std::size_t at = 2; at < options.operands.size(); ++at) {
    TaskOption operand = options.operands[at];
    if (action != "install") operand.name = "-r";
    request.add_option(operand);
  }
  std::string name = scan.active();
  const std::string python = options.value("-p --python");
  if (contains(python, "/bin/")) {
    name = scan.environment_of(python);
  } else if (!python.empty() && scan.has_environment(scan.environment_at(python))) {
    name = scan.environment_at(python);
  } else if (options.find("--system") == nullptr) {
    const std::string named = scan.variable("VIRTUAL_ENV");
    const std::string near = scan.environment_at(named.empty() ? ".venv" : named);
    if ((name.empty() || !named.empty()) && scan.has_environment(near)) name = near;
  }
  request.finish(name);
}

// Gives the environment that the command works in.
std::string scan_uv_project(TaskScan& scan, const TaskCall& call, const TaskOptions& options) {
  const std::string action = options.operand(0);
  const std::string folder = scan.path_of(options.value("--project"));
  const std::string venv = scan.environment_at(folder + "/.venv");
  const bool is_project =
      action != "run" || (scan.files.exists(folder + "/pyproject.toml") &&
                          options.find("--no-project --no-sync --script") == nullptr);
  const bool uses_venv = is_project ? options.find("--active") == nullptr
                                    : scan.active().empty() && scan.has_environment(venv);
  std::string name = uses_venv ? venv : scan.active();
  if (options.find("-p --python") != nullptr && !is_project) name = "uv run";
  if (options.find("-p --python") != nullptr || !scan.has_environment(name)) {
    create_uv_environment(scan, call, options, name, scan.active());
  }

  TaskPipRequest request{scan, call};
  TaskPipRequest::ProjectUse use{.all_extras = options.find("--all-extras") != nullptr,
                                 .by_uv = true};
  for (TaskOption option : options.named) {
    if (option.is("--extra")) {
      use.extras.push_back(option.value);
    } else if (option.is("--group --only-group")) {
      use.groups.push_back(option.value);
    } else {
      if (option.is("-w")) option.name = "--with";
      request.add_option(option);
    }
  }
  for (std::size_t at = 1; action == "add" && at < options.operands.size(); ++at) {
    request.add_option(options.operands[at]);
  }
  if (is_project) {
    const auto why = scan.files.exists(folder + "/uv.lock")
                         ? "uv.lock names each file by a URL that a pod cannot reach"
                         : request.add_project(folder, use);
    if (why) {
      scan.report.unknown(
          call, *why,
          "run 'uv export --no-emit-project -o requirements.txt' on the head; here, "
          "write 'uv venv && uv pip install -r requirements.txt', and give "
          "'uv run' the option --no-sync");
    }
  }
  request.finish(name);
  return name;
}

void scan_uv_run(TaskScan& scan, const TaskCall& call) {
  const TaskOptions options = call.leading_options(kTaskPipValued, 2);
  const ShellScoped inside{scan.state.activated, Strings{scan_uv_project(scan, call, options)}};
  if (options.operands.size() < 2) return;
  const auto script =
      options.operand(1).ends_with(".py") ? scan.read(options.operand(1)) : std::nullopt;
  if (script && contains(script->text, "# /// script")) {
    scan.report.unknown(call, "the script names packages of its own, in its '# /// script' block",
                        fmt::format("list them in bundle.pip, {}", kThenIgnoreTheLine));
  }
  follow_command(scan, call.from(options.operands[1].first));
}

}  // namespace

void scan_venv(TaskScan& scan, const TaskCall& call, const std::string& parent) {
  const TaskOptions options = call.options("-p --python --prompt");
  if (options.operands.empty()) return;
  create_uv_environment(scan, call, options, scan.environment_at(options.operand(0)), parent);
}

void scan_python_tool(TaskScan& scan, const TaskCall& call) {
  const std::size_t at = call.program() == "uvx" ? 0 : 1;
  const bool installs = at == 1 && call.leading_options(kTaskPipValued).operand(0) == "install";
  const TaskOptions options =
      installs ? call.options(kTaskPipValued) : call.leading_options(kTaskPipValued, at + 1);
  if (options.operands.size() <= at || (at == 1 && !installs && options.operand(0) != "run"))
    return;

  TaskOption tool = options.operands[at];
  const std::string program = tool.value.substr(0, tool.value.find_first_of("@=<>["));
  const std::string name = "tool " + program;
  create_uv_environment(scan, call, options, name, "");
  TaskPipRequest request{scan, call};
  for (TaskOption option : options.named) {
    if (option.is("-w")) option.name = "--with";
    request.add_option(option);
  }
  if (!contains(tool.value, "/")) {
    tool.value = replace_all(replace_all(tool.value, "@latest", ""), "@", "==");
  }
  if (options.find("--from --spec") == nullptr) request.add_option(tool);
  request.finish(name);
  if (installs || has_shell_gap(program)) return;
  TaskCall inner = call.from(tool.first);
  inner.arguments[0].text = program;
  follow_command(scan, inner);
}

void scan_uv(TaskScan& scan, const TaskCall& call) {
  const TaskOptions options = call.options(kTaskPipValued);
  const std::string action = options.operand(0);
  const ShellScoped folder{scan.state.folder, scan.path_of(options.value("--directory"))};
  if (action == "pip") {
    scan_uv_pip(scan, call, options);
  } else if (action == "venv") {
    const std::string name =
        scan.environment_at(options.operands.size() > 1 ? options.operand(1) : ".venv");
    create_uv_environment(scan, call, options, name, scan.active());
    if (options.find("--seed") == nullptr) return;
    TaskPipRequest request{scan, call};
    request.add_line({"pip", call.origin()}, scan.state.folder);
    request.finish(name);
  } else if (action == "tool") {
    TaskCall tool = call.from(options.operands[0].first);
    tool.arguments[0].text = "uv";
    scan_python_tool(scan, tool);
  } else if (action == "run") {
    scan_uv_run(scan, call);
  } else if (is_listed(action, "sync add lock")) {
    scan_uv_project(scan, call, options);
  } else if (action == "python" && options.operand(1) == "install") {
    const std::string python = task_python_in(options.operand(2));
    scan.report.refuse(call, "uv cannot download a Python offline",
                       fmt::format("conda create -y -p ~/python{0} python={0}, and then give uv "
                                   "'--python ~/python{0}/bin/python'",
                                   python.empty() ? "VERSION" : python));
  } else if (action == "self" && options.operand(1) == "update") {
    scan.report.refuse(call, "uv updates itself from the internet", "drop the line");
  }
}

}  // namespace airgap
