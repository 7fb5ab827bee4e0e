#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "skypilot/task/programs.hpp"

namespace airgap {
namespace {

constexpr std::string_view kShellNames = "sh bash zsh dash ash ksh";
constexpr std::string_view kShellValued = "-o -O --rcfile --init-file";
constexpr std::string_view kPythonValued = "-c -m -W -X";

// "pip", "pip3" and "pip3.11"
bool is_versioned_program(std::string_view program, std::string_view name) {
  return program.starts_with(name) &&
         program.find_first_not_of("0123456789.", name.size()) == std::string_view::npos;
}

TaskOptions shell_options_of(const TaskCall& call) { return call.leading_options(kShellValued); }

void follow_in_new_shell(TaskScan& scan, ShellSource script, const TaskCall& from_name) {
  const ShellScoped kept{scan.state, scan.copy_of_state()};
  Strings& arguments = scan.state.variables["@"] = {};
  for (const auto& argument : from_name.from(1).arguments) arguments.push_back(argument.text);
  follow_script(scan, std::move(script));
}

void report_unread_script(TaskScan& scan, const TaskCall& call, const std::string& path) {
  if (!scan.report.require_known(call, path, "the script")) return;
  scan.report.unknown(
      call, fmt::format("it runs {}, which is not among the task's local files", path),
      fmt::format("put the script in the workdir; or list what it fetches in airgap.yaml, {}",
                  kThenIgnoreTheLine));
}

void follow_script_file(TaskScan& scan, const TaskCall& call) {
  if (auto script = scan.read(call.argument(0))) {
    follow_in_new_shell(scan, std::move(*script), call);
  } else {
    report_unread_script(scan, call, call.argument(0));
  }
}

void report_piped_script(TaskScan& scan, const TaskCall& call) {
  scan.report.unknown(call, "it runs a script that another command prints",
                      "write the script's commands here, or keep it as a file in the workdir");
}

void follow_shell(TaskScan& scan, const TaskCall& call) {
  const TaskOptions options = shell_options_of(call);
  if (options.find("-n --version") != nullptr) return;
  if (runs_its_input(call)) {
    if (call.input) {
      follow_in_new_shell(scan, *call.input, {});
    } else if (call.piped) {
      report_piped_script(scan, call);
    }
  } else if (options.operands.empty()) {
    return;
  } else if (const std::size_t at = options.operands[0].first; options.find("-c") != nullptr) {
    follow_in_new_shell(scan, call.source_of(at), call.from(at + 1));
  } else {
    follow_script_file(scan, call.from(at));
  }
}

// Whether the line only sets the shell up, as `eval "$(conda shell.bash hook)"` does.
bool is_shell_hook(const TaskCall& call) {
  const std::string text = call.source->text.substr(call.begin, call.end - call.begin);
  return std::ranges::any_of(std::array{"hook", " init", "shellenv", "ssh-agent", "completion"},
                             [&](const char* sign) { return contains(text, sign); });
}

void follow_eval(TaskScan& scan, const TaskCall& call) {
  if (call.arguments.size() < 2 || (runs_a_substitution(call) && is_shell_hook(call))) return;
  Strings words;
  for (const auto& argument : call.from(1).arguments) words.push_back(argument.text);
  follow_script(scan, call.source->derived(join(words, " "), call.arguments[1].begin, call.end));
}

void follow_source(TaskScan& scan, const TaskCall& call) {
  const std::string path = call.argument(1);
  const std::string name = shell_base_name(path);
  if (name == "activate") {
    const std::string given = call.argument(2);
    if (given.empty() && path.ends_with("bin/activate")) {
      scan.state.activated.push_back(
          scan.environment_at(path.substr(0, path.rfind("bin/activate"))));
    } else {
      scan.state.activated.push_back(given == "base" ? "" : given);
    }
  } else if (auto script = scan.read(path)) {
    follow_script(scan, std::move(*script));
  } else if (!is_listed(name,
                        ".bashrc .bash_profile .profile .zshrc .env env profile os-release "
                        "environment conda.sh mamba.sh deactivate") &&
             !path.starts_with("/etc/profile.d/") && !is_shell_hook(call)) {
    report_unread_script(scan, call, path);
  }
}

void follow_python_file(TaskScan& scan, const std::string& path) {
  if (const auto code = scan.read(path)) scan_python_code(scan, *code, TaskCodePlace::File);
}

void follow_python(TaskScan& scan, const TaskCall& call) {
  const TaskOptions options = call.leading_options(kPythonValued);
  const auto mode =
      std::ranges::find_if(options.named, [](const TaskOption& one) { return one.is("-c -m"); });
  if (mode == options.named.end()) {
    if (!runs_its_input(call)) {
      follow_python_file(scan, options.operand(0));
    } else if (call.input) {
      scan_python_code(scan, *call.input, TaskCodePlace::Inline);
    } else if (call.piped) {
      report_piped_script(scan, call);
    }
  } else if (mode->name == "-c") {
    scan_python_code(scan, call.source_of(mode->last), TaskCodePlace::Inline);
  } else {
    TaskCall module = call.from(mode->last);
    module.arguments[0].text = mode->value;
    const ShellScoped inside{scan.state.activated, Strings{scan.environment_of(call.argument(0))}};
    if (mode->value == "venv") module.arguments[0].text = "virtualenv";
    if (mode->value.starts_with("huggingface_hub.")) module.arguments[0].text = "hf";
    follow_command(scan, module);
    return;
  }
  scan_model_options(scan, call);
}

// True for a builtin, or a program whose arguments are only data.
bool follow_builtin(TaskScan& scan, const TaskCall& call) {
  const std::string program = call.program();
  const Strings operands = [&] {
    Strings all;
    for (const auto& operand : call.options("").operands) all.push_back(operand.value);
    return all;
  }();
  if (is_listed(program, "cd pushd")) {
    const std::string last = scan.variable("OLDPWD");
    scan.state.variables["OLDPWD"] = {scan.state.folder};
    if (program == "pushd") scan.state.variables["DIRSTACK"].push_back(scan.state.folder);
    scan.state.folder = scan.path_of(operands.empty()     ? "~"
                                     : operands[0] == "-" ? last
                                                          : operands[0]);
    scan.state.variables["PWD"] = {scan.state.folder};
  } else if (program == "popd") {
    Strings& stack = scan.state.variables["DIRSTACK"];
    if (stack.empty()) return true;
    scan.state.variables["PWD"] = {scan.state.folder = stack.back()};
    stack.pop_back();
  } else if (program == "unset") {
    for (const auto& name : operands) {
      check_task_variable(scan, call, name, "");
      scan.state.variables[name] = {""};
    }
  } else if (is_listed(program, "read mapfile readarray getopts")) {
    for (const auto& name : operands) {
      const bool of_nodes =
          call.input && is_cluster_address(call.input->text) && has_shell_gap(call.input->text);
      scan.state.variables[name] = {shell_gap(of_nodes ? "$SKYPILOT_NODE_IPS" : "$" + name)};
    }
  } else if (program == "shift") {
    Strings& arguments = scan.state.variables["@"];
    const auto count = std::min(parse_number(call.argument(1)).value_or(1), arguments.size());
    arguments.erase(arguments.begin(), arguments.begin() + static_cast<long>(count));
  } else if (program == "deactivate") {
    if (!scan.state.activated.empty()) scan.state.activated.pop_back();
  } else if (program == "mkdir") {
    for (const auto& path : operands) scan.files.write(scan.path_of(path), {});
  } else {
    return is_listed(program,
                     "echo printf cat tee grep egrep pgrep pkill sed awk which command : "
                     "type export local declare alias trap set");
  }
  return true;
}

void follow_other(TaskScan& scan, const TaskCall& call) {
  const std::string path = call.argument(0);
  if (path.ends_with(".sh") || path.ends_with(".bash")) {
    follow_script_file(scan, call);
  } else if (const auto file = contains(path, "/") ? scan.read(path) : std::nullopt;
             file && file->text.starts_with("#!")) {
    const Strings first = words_of(file->text.substr(0, file->text.find('\n')));
    if (std::ranges::any_of(first, [](const std::string& word) {
          return is_listed(shell_base_name(word), kShellNames);
        })) {
      follow_in_new_shell(scan, *file, call);
    }
  }
  // Launchers such as torchrun name the script somewhere among their arguments.
  for (const auto& argument : call.arguments) {
    if (argument.text.ends_with(".py") &&
        (argument.text == path ||
         is_listed(call.program(), "torchrun accelerate deepspeed streamlit"))) {
      follow_python_file(scan, argument.text);
    }
  }
  scan_model_options(scan, call);
}

void follow_unnamed(TaskScan& scan, const TaskCall& call) {
  const std::string next = shell_base_name(call.argument(1));
  if (is_listed(next, "-m -c") || next.ends_with(".py")) {
    follow_python(scan, call);
  } else if (is_listed(next, "apt apt-get pip pip3 conda uv curl wget bash env mkdir tee rm")) {
    follow_command(scan, call.from(1));                // As after $SUDO.
  } else if (!contains(call.written(0), "grep -q")) {  // That prints nothing, so nothing is run.
    scan.report.require_known(call, call.program(), "the command");
  }
}

void follow_program(TaskScan& scan, const TaskCall& call) {
  const std::string program = call.program();
  if (program != "echo" && contains(call.argument(0) + call.argument(1), "\xC2\xA0") &&
      !contains(call.argument(1), " ")) {
    scan.report.refuse(call, "it has a non-breaking space, which separates no words",
                       "type a plain space");
  } else if (has_shell_gap(program)) {
    follow_unnamed(scan, call);
  } else if (is_listed(program, kShellNames)) {
    follow_shell(scan, call);
  } else if (program == "eval") {
    follow_eval(scan, call);
  } else if (is_listed(program, "source .")) {
    follow_source(scan, call);
  } else if (is_versioned_program(program, "python")) {
    follow_python(scan, call);
  } else if (is_versioned_program(program, "pip")) {
    scan_pip(scan, call, scan.environment_of(call.argument(0)));
  } else if (program == "uv") {
    scan_uv(scan, call);
  } else if (is_listed(program, "uvx pipx")) {
    scan_python_tool(scan, call);
  } else if (program == "virtualenv") {
    scan_venv(scan, call, scan.active());
  } else if (is_listed(program, "conda mamba micromamba")) {
    scan_conda(scan, call);
  } else if (is_listed(program, "apt apt-get aptitude")) {
    scan_apt(scan, call);
  } else if (is_listed(program, "curl wget axel aria2c")) {
    scan_download(scan, call);
  } else if (is_listed(program, "hf huggingface-cli")) {
    scan_hugging_face(scan, call);
  } else if (program == "ollama") {
    scan_ollama(scan, call);
  } else if (!follow_builtin(scan, call) && !scan_other_fetcher(scan, call)) {
    follow_other(scan, call);
  }
}

}  // namespace

bool runs_its_input(const TaskCall& call) {
  if (is_listed(call.program(), kShellNames)) {
    const TaskOptions options = shell_options_of(call);
    return options.find("-c") == nullptr &&
           (options.find("-s") != nullptr || options.operands.empty() || options.operand(0) == "-");
  }
  if (!is_versioned_program(call.program(), "python")) return false;
  const TaskOptions options = call.leading_options(kPythonValued);
  return options.find("-c -m") == nullptr &&
         (options.operands.empty() || options.operand(0) == "-");
}

bool runs_a_substitution(const TaskCall& call) {
  return (is_listed(call.program(), kShellNames) || is_listed(call.program(), "eval source .")) &&
         shell_options_of(call).operand(0) == shell_gap("$(...)");
}

void follow_command(TaskScan& scan, const TaskCall& call) {
  if (call.source->file == scan.task_file) scan.report.enter(call);
  constexpr int kMaxDepth = 16;
  if (call.arguments.empty()) return;
  const ShellScoped deeper{scan.depth, scan.depth + 1};
  if (scan.depth > kMaxDepth) {
    scan.report.unknown(call, "scripts call one another too deeply to follow",
                        fmt::format("list what it fetches in airgap.yaml, {}", kThenIgnoreTheLine));
    return;
  }
  for (const auto& argument : call.arguments) {
    if (argument.text == "hostname" || contains(argument.text, shell_gap("$SKYPILOT_NODE_IPS"))) {
      scan.saw_node_address = true;
    }
  }
  if (call.input && contains(call.input->text, "$SKYPILOT_NODE_IPS")) scan.saw_node_address = true;
  if (scan.functions.contains(call.argument(0))) {
    follow_function(scan, call);
    return;
  }
  ShellVariables given;
  const TaskCall inner = without_wrappers(call, given);
  if (inner.arguments.empty()) return;
  std::optional<ShellScoped<ShellState>> kept;
  if (!given.empty()) kept.emplace(scan.state, scan.copy_of_state());
  for (const auto& [name, value] : given) {
    check_task_variable(scan, call, name, join(value, " "));
    scan.state.variables[name] = value;
  }
  follow_program(scan, inner);
}

std::optional<ShellSource> printed_by(TaskScan& scan, const TaskCall& call) {
  ShellVariables unused;
  const TaskCall inner = without_wrappers(call, unused);
  const std::string program = inner.program();
  if (!is_listed(program, "echo printf cat tee")) return {};
  const TaskOptions options = inner.leading_options("");
  if (program == "tee") {
    for (const auto& file : inner.options("").operands) {
      scan.read(file.value);  // Counts the copy against the budget.
      scan.files.write(scan.path_of(file.value), call.input, options.find("-a") != nullptr);
    }
    return call.input;
  }
  if (options.operands.empty()) return program == "cat" ? call.input : std::nullopt;
  Strings words;
  for (const auto& word : inner.from(options.operands[0].first).arguments)
    words.push_back(word.text);
  if (program == "cat") return words.size() == 1 ? scan.read(words[0]) : std::nullopt;
  if (program == "printf" && contains(words[0], "%")) return {};
  std::string text = join(words, " ") + (program == "echo" ? "\n" : "");
  if (program == "printf" || options.find("-e") != nullptr) text = replace_all(text, "\\n", "\n");
  return call.source->derived(std::move(text), call.begin, call.end);
}

}  // namespace airgap
