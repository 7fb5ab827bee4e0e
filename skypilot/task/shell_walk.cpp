#include <fnmatch.h>

#include <algorithm>
#include <utility>

#include "skypilot/task/programs.hpp"

namespace airgap {
namespace {

enum class ShellTruth : std::uint8_t { Succeeds, Fails, Either };

ShellTruth shell_truth_of(bool holds) { return holds ? ShellTruth::Succeeds : ShellTruth::Fails; }

// Decides the tests that compare known strings.
ShellTruth shell_test(const TaskCall& call) {
  Strings words;
  for (const auto& argument : call.arguments) words.push_back(argument.text);
  if (words[0] != "test") words.pop_back();
  if (std::ranges::any_of(words, has_shell_gap)) return ShellTruth::Either;
  if (words.size() == 3 && is_listed(words[1], "-z -n")) {
    return shell_truth_of(words[2].empty() == (words[1] == "-z"));
  }
  if (words.size() == 4 && is_listed(words[2], "= == !=") &&
      words[3].find_first_of("*?[") == std::string::npos) {
    return shell_truth_of((words[1] == words[3]) == (words[2] != "!="));
  }
  return ShellTruth::Either;
}

// Follows every branch, since a launch may set other envs. A branch that cannot be taken with the
// file's own envs leaves no trace in the variables.
class ShellWalker {
 public:
  ShellWalker(TaskScan& scan, const ShellScript& script) : scan_(scan), script_(script) {}

  ShellTruth walk(const ShellNode& node) {
    constexpr std::size_t kCostOfNode = 20;
    scan_.budget.spend(kCostOfNode);
    if (node.kind == Kind::Simple) return walk_simple(node);
    const ShellScoped muted{scan_.report.muted, is_ignored(node)};
    for (const auto& redirection : node.redirections) {
      const std::string target = expander().joined(redirection.target->parts);
      if (is_listed(redirection.operation, "> >>")) scan_.files.write(scan_.path_of(target), {});
    }
    return walk_compound(node);
  }

  ShellTruth walk_compound(const ShellNode& node) {
    ShellTruth truth = ShellTruth::Either;
    if (node.kind == Kind::Sequence) {
      for (const auto& child : node.children) truth = walk(child);
    } else if (node.kind == Kind::Chain) {
      truth = walk_chain(node);
    } else if (node.kind == Kind::Pipeline) {
      truth = walk_pipeline(node);
    } else if (node.kind == Kind::Subshell) {
      state_after(node.children[0]);
    } else if (node.kind == Kind::If) {
      walk_if(node);
    } else if (node.kind == Kind::Case) {
      walk_case(node);
    } else if (node.kind == Kind::For) {
      walk_for(node);
    } else if (node.kind == Kind::Loop) {
      walk(node.children[0]);
      merge({scan_.copy_of_state(), state_after(node.children[1])});
    } else if (node.kind == Kind::Function) {
      scan_.functions[node.name] = {&script_, node.children.data()};
    }
    return truth;
  }

 private:
  using Kind = ShellNode::Kind;

  // The comment can only stand after the last of the lines that backslashes join.
  bool is_ignored(const ShellNode& node) {
    if (scan_.report.muted || node.end == 0) return scan_.report.muted;
    const std::string_view text = script_.source.text;
    std::size_t end = text.find('\n', node.end);
    while (end != std::string_view::npos && text[end - 1] == '\\') end = text.find('\n', end + 1);
    const std::string_view rest = text.substr(node.end, end - node.end);
    scan_.budget.spend(rest.size());
    const Origin last = script_.source.origin_at(node.end - 1);
    return node.kind == Kind::Simple &&
           (has_ignore_comment(rest) ||
            (last.file == scan_.task_file && scan_.ignored_lines.contains(last.line)));
  }

  ShellState state_after(const ShellNode& node) {
    const ShellScoped kept{scan_.state, scan_.copy_of_state()};
    walk(node);
    return scan_.state;
  }

  // A variable that the outcomes disagree on is unknown from here on. The folder and the
  // environment follow whichever branch changes them, as in "activate it, or else create it".
  void merge(const std::vector<ShellState>& outcomes) {
    ShellState merged{.folder = scan_.state.folder, .activated = scan_.state.activated};
    for (const auto& outcome : outcomes) {
      if (outcome.folder != scan_.state.folder) merged.folder = outcome.folder;
      if (outcome.activated != scan_.state.activated) merged.activated = outcome.activated;
      for (const auto& [name, values] : outcome.variables) {
        Strings& kept = merged.variables.try_emplace(name, values).first->second;
        if (kept == values) continue;
        const bool local =
            is_cluster_address(join(kept, "")) && is_cluster_address(join(values, ""));
        if (!local) kept = {shell_gap("$" + name)};
      }
    }
    scan_.state = std::move(merged);
  }

  static bool is_test(const ShellNode& pipeline) {
    const auto& words = pipeline.children[0].words;
    return !words.empty() && words[0].parts.size() == 1 &&
           is_listed(words[0].parts[0].text, "[ [[ test");
  }

  ShellTruth walk_chain(const ShellNode& chain) {
    ShellTruth truth = walk(chain.children[0]);
    std::vector<ShellState> outcomes;
    for (std::size_t at = 1; at < chain.children.size(); ++at) {
      const ShellNode& link = chain.children[at];
      if (truth == shell_truth_of(link.after_or)) {
        state_after(link);
      } else if (truth != ShellTruth::Either) {
        truth = walk(link);
      } else {
        // Before an &&, a command that is no test is expected to succeed.
        if (link.after_or || is_test(chain.children[at - 1])) {
          outcomes.push_back(scan_.copy_of_state());
        }
        walk(link);
      }
    }
    if (!outcomes.empty()) {
      outcomes.push_back(scan_.state);
      scan_.state = outcomes[0];
      merge(outcomes);
    }
    return truth;
  }

  ShellTruth walk_pipeline(const ShellNode& pipeline) {
    if (pipeline.children.size() == 1) {
      const ShellTruth truth = walk(pipeline.children[0]);
      const bool flips = pipeline.negated && truth != ShellTruth::Either;
      return flips ? shell_truth_of(truth == ShellTruth::Fails) : truth;
    }
    std::size_t shell = 0;
    for (std::size_t at = 1; at < pipeline.children.size(); ++at) {
      if (runs_its_input(preview(pipeline.children[at]))) shell = at;
    }
    const std::size_t reported = scan_.report.unknown_count();
    std::optional<ShellSource> stream;
    for (std::size_t at = 0; at < pipeline.children.size(); ++at) {
      const ShellNode& stage = pipeline.children[at];
      const ShellScoped kept{scan_.state, scan_.copy_of_state()};
      const ShellScoped feeds{scan_.feeds_shell, scan_.feeds_shell || at < shell};
      if (stage.kind != Kind::Simple) {
        stream.reset();
        walk(stage);
      } else if (at == 0 || at != shell || scan_.report.unknown_count() == reported) {
        walk_simple(stage, &stream, at > 0);
      }
    }
    return ShellTruth::Either;
  }

  void walk_if(const ShellNode& node) {
    std::vector<ShellState> outcomes;
    bool decided = false;
    for (std::size_t at = 0; at < node.children.size(); at += 2) {
      const bool is_else = at + 1 == node.children.size();
      const ShellTruth truth = is_else ? ShellTruth::Succeeds : walk(node.children[at]);
      ShellState outcome = state_after(node.children[is_else ? at : at + 1]);
      if (!decided && truth != ShellTruth::Fails) outcomes.push_back(std::move(outcome));
      decided = decided || truth == ShellTruth::Succeeds;
    }
    if (!decided) outcomes.push_back(scan_.state);
    merge(outcomes);
  }

  void walk_case(const ShellNode& node) {
    const std::string subject = expander().joined(node.words[0].parts);
    std::vector<ShellState> outcomes;
    bool decided = false;
    for (const auto& body : node.children) {
      bool matches = false, may_match = false;
      for (const auto& word : body.words) {
        const std::string pattern = expander().joined(word.parts);
        scan_.budget.spend(pattern.size() * subject.size());
        if (pattern != "*" && has_shell_gap(subject + pattern)) {
          may_match = true;
        } else if (::fnmatch(pattern.c_str(), subject.c_str(), 0) == 0) {
          matches = true;
        }
      }
      ShellState outcome = state_after(body);
      if (!decided && (matches || may_match)) outcomes.push_back(std::move(outcome));
      decided = decided || matches;
    }
    if (!decided) outcomes.push_back(scan_.state);
    merge(outcomes);
  }

  void walk_for(const ShellNode& node) {
    Strings values;
    for (const auto& word : node.words) {
      for (auto& value : expander().fields(word)) {
        const bool names_files = contains(value, "*") && !contains(value, "=");
        values.push_back(names_files ? shell_gap("$" + node.name) : std::move(value));
      }
    }
    if (node.name.empty()) values = {""};
    const ShellScoped repeats{scan_.repeats, true};
    for (const auto& value : values) {
      scan_.state.variables[node.name] = {value};
      walk(node.children[0]);
    }
  }

  ShellExpander expander() {
    return {scan_.state.variables, scan_.budget, [this](const ShellNode& body) {
              const ShellScoped saw{scan_.saw_node_address, false};
              state_after(body);
              return shell_gap(scan_.saw_node_address ? "$SKYPILOT_NODE_IPS" : "$(...)");
            }};
  }

  // The command without its wrappers, with no effect on anything.
  TaskCall preview(const ShellNode& node) {
    TaskCall call{&script_.source, node.begin, node.end};
    if (node.kind != Kind::Simple) return call;
    ShellVariables variables = scan_.copy_of_state().variables;
    const ShellExpander quiet{variables, scan_.budget,
                              [](const ShellNode&) { return shell_gap("$(...)"); }};
    for (const auto& word : node.words) {
      if (call.arguments.empty() && !word.assigns.empty()) continue;
      for (auto& field : quiet.fields(word)) call.arguments.push_back({std::move(field)});
    }
    return without_wrappers(std::move(call), variables);
  }

  void assign(const ShellWord& word) {
    const std::string text = expander().joined(word.parts);
    const std::size_t mark = text.find('=');
    Strings values;
    for (const auto& element : word.elements) {
      for (auto& field : expander().fields(element)) values.push_back(std::move(field));
    }
    if (!word.is_array) values.push_back(text.substr(mark + 1));
    Strings& variable = scan_.state.variables[word.assigns];
    if (text[mark - 1] != '+' || variable.empty()) {
      variable = std::move(values);
    } else if (word.is_array) {
      variable.insert(variable.end(), values.begin(), values.end());
    } else {
      variable[0] += values[0];
    }
    check_task_variable(scan_, {&script_.source, word.begin, word.end}, word.assigns,
                        text.substr(mark + 1));
    if (word.assigns == "PATH") activate_by_path(text.substr(mark + 1));
  }

  void activate_by_path(const std::string& path) {
    const std::string first = path.substr(0, path.find(':'));
    if (!first.ends_with("/bin")) return;
    const std::string name = scan_.environment_at(first.substr(0, first.size() - 3));
    if (!name.empty() && scan_.has_environment(name)) scan_.state.activated.push_back(name);
  }

  static bool has_substitution(const ShellWord& word) {
    return std::ranges::find(word.parts, ShellPart::Kind::Command, &ShellPart::kind) !=
           word.parts.end();
  }

  // `stream` holds a pipe's text when that is known: first the input, and then the output.
  ShellTruth walk_simple(const ShellNode& node, std::optional<ShellSource>* stream = nullptr,
                         bool piped = false) {
    const ShellScoped muted{scan_.report.muted, is_ignored(node)};
    scan_.report.awaits_repository = false;
    TaskCall call{&script_.source, node.begin, node.end};
    call.piped = piped;
    if (stream != nullptr) call.input = std::exchange(*stream, std::nullopt);

    const auto program =
        std::ranges::find_if(node.words, [](const auto& word) { return word.assigns.empty(); });
    const bool runs_output =
        std::ranges::any_of(node.words, has_substitution) && runs_a_substitution(preview(node));
    const std::size_t reported = scan_.report.unknown_count();
    for (auto word = program; word != node.words.end(); ++word) {
      const ShellScoped feeds{scan_.feeds_shell, scan_.feeds_shell || runs_output};
      if (!word->assigns.empty() &&
          is_listed(call.argument(0), "export local declare readonly typeset")) {
        assign(*word);
        continue;
      }
      for (auto& field : expander().fields(*word)) {
        call.arguments.push_back({std::move(field), word->begin, word->end});
      }
    }
    if (runs_output && scan_.report.unknown_count() > reported) return ShellTruth::Either;

    // Assignments before a command last only as long as it does.
    std::optional<ShellScoped<ShellState>> kept;
    if (program != node.words.begin() && !call.arguments.empty() &&
        !is_listed(call.argument(0), "cd source . conda")) {
      kept.emplace(scan_.state, scan_.copy_of_state());
    }
    std::for_each(node.words.begin(), program, [&](const auto& word) { assign(word); });
    const auto outputs = redirect(node, call);
    if (call.arguments.empty()) return ShellTruth::Either;
    if (is_listed(call.argument(0), "[ [[ test")) return shell_test(call);

    follow_command(scan_, call);
    auto printed = printed_by(scan_, call);
    for (const auto& [path, append] : outputs) {
      if (append) scan_.read(path);  // Counts the copy against the budget.
      scan_.files.write(path, printed, append);
    }
    if (stream != nullptr && outputs.empty()) *stream = std::move(printed);
    return ShellTruth::Either;
  }

  // Gives the files that standard output goes to, and whether it is appended.
  std::map<std::string, bool> redirect(const ShellNode& node, TaskCall& call) {
    std::map<std::string, bool> outputs;
    for (const auto& [operation, word] : node.redirections) {
      const bool is_input = is_listed(operation, "< <<< << <<-");
      const ShellScoped feeds{scan_.feeds_shell,
                              scan_.feeds_shell || (is_input && runs_its_input(call))};
      std::string target = expander().joined(word->parts);
      call.piped = call.piped || is_input;
      if (operation == "<") {
        call.input = scan_.read(target);
      } else if (is_input) {
        call.input = script_.source.derived(std::move(target), word->begin, word->end);
      } else if (is_listed(operation, "> >> >| &> &>>") && !target.starts_with("/dev/")) {
        outputs[scan_.path_of(target)] = operation.ends_with(">>");
      }
    }
    return outputs;
  }

  TaskScan& scan_;
  const ShellScript& script_;
};

}  // namespace

void follow_script(TaskScan& scan, ShellSource source) {
  constexpr std::size_t kCostOfByte = 10;
  scan.budget.spend(kCostOfByte * source.text.size());
  ShellScript& script = scan.scripts.emplace_back(ShellScript{std::move(source)});
  script.program = parse_shell(script.source.text);
  ShellWalker{scan, script}.walk(script.program.root);
  if (script.program.fault.empty()) return;
  const std::size_t offset = script.program.fault_offset;
  scan.report.refuse({&script.source, offset, offset},
                     "the script cannot be read from here on: it has " + script.program.fault,
                     "correct it; 'bash -n' checks a script without running it");
}

void follow_function(TaskScan& scan, const TaskCall& call) {
  const auto [script, body] = scan.functions.at(call.argument(0));
  // Hidden while it runs, which ends a recursion and lets it wrap the program of its own name.
  auto entry = scan.functions.extract(call.argument(0));
  Strings arguments;
  for (const auto& argument : call.from(1).arguments) arguments.push_back(argument.text);
  const Strings outer = std::exchange(scan.state.variables["@"], arguments);
  const ShellScoped repeats{scan.repeats, true};
  ShellWalker{scan, *script}.walk(*body);
  scan.state.variables["@"] = outer;
  scan.functions.insert(std::move(entry));
}

}  // namespace airgap
