#include <algorithm>
#include <utility>

#include "skypilot/task/programs.hpp"

namespace airgap {
namespace {

struct TaskPythonToken {
  std::string text;
  bool is_string = false;
  std::size_t offset = 0;

  bool is(std::string_view symbols) const { return !is_string && is_listed(text, symbols); }
};
using TaskPythonTokens = std::vector<TaskPythonToken>;

TaskPythonTokens task_python_tokens(const std::string& code) {
  TaskPythonTokens tokens;
  for (std::size_t at = 0; at < code.size();) {
    const std::size_t first = at;
    const char c = code[at];
    if (c == '#') {
      at = code.find('\n', at);
    } else if (c == '"' || c == '\'') {
      const std::string quote(code.compare(at, 3, std::string(3, c)) == 0 ? 3 : 1, c);
      for (at += quote.size(); at < code.size() && code.compare(at, quote.size(), quote) != 0;) {
        at += code[at] == '\\' ? 2 : 1;
      }
      tokens.push_back({code.substr(first + quote.size(), at - first - quote.size()), true, first});
      at += quote.size();
    } else {
      while (at < code.size() && is_word({&code[at], 1}, "_")) ++at;
      if (at == first) ++at;
      if (!contains(" \t\\", {&c, 1}))
        tokens.push_back({code.substr(first, at - first), false, first});
    }
  }
  return tokens;
}

// Finds the calls that name a model. It knows literals, names that were given one, and the
// environment; nothing is evaluated.
class TaskPythonReader {
 public:
  TaskPythonReader(TaskScan& scan, const ShellSource& code, bool is_inline)
      : scan_(scan), code_(code), is_inline_(is_inline), tokens_(task_python_tokens(code.text)) {}

  void read() {
    int open = 0;
    for (std::size_t at = 0; at + 1 < tokens_.size(); ++at) {
      if (tokens_[at].is("( [ {")) ++open;
      if (tokens_[at].is(") ] }")) --open;
      if (tokens_[at].is_string) continue;
      if (open == 0 && tokens_[at + 1].is("=")) read_assignment(at);
      if (tokens_[at + 1].is("(") &&
          tokens_[at].is("from_pretrained snapshot_download hf_hub_download pipeline LLM "
                         "SentenceTransformer load_dataset login")) {
        read_call(at);
      }
    }
  }

 private:
  using Arguments = std::map<std::string, TaskPythonTokens>;  // By name, or else by position.

  void read_assignment(std::size_t at) {
    constexpr std::size_t kLongest = 16;
    TaskPythonTokens value;
    for (std::size_t next = at + 2;
         next < tokens_.size() && !tokens_[next].is("\n ;") && value.size() < kLongest; ++next) {
      value.push_back(tokens_[next]);
    }
    names_[tokens_[at].text] = value_of(value);
  }

  Arguments arguments_at(std::size_t at) const {
    Arguments arguments;
    TaskPythonTokens current;
    for (int open = 1; open > 0 && at < tokens_.size(); ++at) {
      const TaskPythonToken& token = tokens_[at];
      scan_.budget.spend(token.text.size() + 16);
      if (token.is("( [ {")) ++open;
      if (token.is(") ] }")) --open;
      if (open > 1 || (open == 1 && !token.is(","))) {
        if (!token.is("\n")) current.push_back(token);
      } else if (current.size() > 2 && current[1].is("=")) {
        arguments[current[0].text].assign(current.begin() + 2, current.end());
        current.clear();
      } else if (!current.empty()) {
        const std::string position = std::to_string(arguments.size());
        arguments[position] = std::exchange(current, {});
      }
    }
    return arguments;
  }

  std::string value_of(const TaskPythonTokens& tokens) const {
    if (tokens.size() == 1 && tokens[0].is_string) return tokens[0].text;
    if (tokens.size() == 1 && tokens[0].is("None")) return {};
    if (tokens.size() == 1 && names_.contains(tokens[0].text)) return names_.at(tokens[0].text);
    std::string shape;
    Strings strings;
    for (const auto& token : tokens) {
      shape += token.is_string ? "S" : token.text;
      if (token.is_string) strings.push_back(token.text);
    }
    if (!is_listed(shape,
                   "os.environ[S] os.getenv(S) os.environ.get(S) os.getenv(S,S) "
                   "os.environ.get(S,S)") ||
        strings.empty()) {
      return shell_gap("an expression");
    }
    std::string value = scan_.variable(strings[0]);
    if (!value.empty()) return value;
    return strings.size() == 2 ? strings[1] : shell_gap("$" + strings[0]);
  }

  std::string first_of(const Arguments& arguments, std::string_view names) const {
    for (const auto& [name, tokens] : arguments) {
      if (is_listed(name, names)) return value_of(tokens);
    }
    return {};
  }

  // No pattern at all, and so every file, when one of them is not a literal.
  Strings patterns_of(const Arguments& arguments, const std::string& name, const char* kind) const {
    const auto found = arguments.find(name);
    if (found == arguments.end()) return {};
    Strings patterns;
    for (const auto& token : found->second) {
      if (token.is("[ ] ( ) ,")) continue;
      if (!token.is_string) return {};
      patterns.push_back(kind + token.text);
    }
    return patterns;
  }

  void read_call(std::size_t at) {
    const TaskPythonToken& function = tokens_[at];
    const TaskCall line{&code_, function.offset, function.offset};
    const std::string_view rest = std::string_view{code_.text}.substr(function.offset);
    const std::string_view rest_of_line = rest.substr(0, rest.find('\n'));
    scan_.budget.spend(rest_of_line.size());
    if (has_ignore_comment(rest_of_line) || (at > 0 && tokens_[at - 1].is("def"))) return;
    if (function.is("login")) {
      if (scan_.terms.mirror_https || !is_inline_ || !contains(code_.text, "huggingface_hub"))
        return;
      scan_.report.unknown(
          line, "it talks to huggingface.co itself",
          "drop the login: the head's token fetches the model, and pods need none");
      return;
    }
    const Arguments arguments = arguments_at(at + 2);
    const std::string name = first_of(
        arguments, function.is("pipeline")
                       ? "1 model"
                       : "0 model repo_id path pretrained_model_name_or_path model_name_or_path");
    const std::string revision = first_of(arguments, "revision");
    if (name.empty() || is_local_model(scan_, name)) return;
    // A Python file usually gets its model from an option, which the command line's scan finds.
    if (!is_inline_ && (!is_hub_model_name(name) || has_shell_gap(revision))) return;
    const std::string type =
        function.is("load_dataset") ? "dataset" : first_of(arguments, "repo_type");
    if (type == "dataset" &&
        is_listed(name,
                  "json csv text parquet arrow imagefolder audiofolder videofolder webdataset")) {
      if (!scan_.terms.mirror_https || !contains(first_of(arguments, "data_files"), "://")) return;
      return scan_.report.unknown(line, "it loads files by their URLs",
                                  "download them with curl first, and load those");
    }
    if (type == "space" || (type == "dataset" && !scan_.terms.mirror_https)) {
      return scan_.report.unknown(line, "it downloads a " + type + ", which is not a model",
                                  "download its files with curl, by their URLs, and load those");
    }
    Strings patterns = patterns_of(arguments, "allow_patterns", "include=");
    for (auto& pattern : patterns_of(arguments, "ignore_patterns", "exclude=")) {
      patterns.push_back(std::move(pattern));
    }
    if (const std::string file = first_of(arguments, "1 filename");
        function.is("hf_hub_download") && !file.empty() && !has_shell_gap(file) &&
        !arguments.contains("subfolder")) {
      patterns = {"include=" + file};
    }
    add_hub_model(scan_, line, {(type == "dataset" ? "datasets/" : "") + name, line.origin()},
                  revision, patterns);
    if (const std::string folder = first_of(arguments, "local_dir"); !folder.empty()) {
      scan_.files.write(scan_.path_of(folder), {});
    }
  }

  TaskScan& scan_;
  const ShellSource& code_;
  bool is_inline_;
  TaskPythonTokens tokens_;
  std::map<std::string, std::string> names_;
};

}  // namespace

void scan_python_code(TaskScan& scan, const ShellSource& code, TaskCodePlace place) {
  scan.budget.spend(code.text.size());
  TaskPythonReader{scan, code, place == TaskCodePlace::Inline}.read();
}

}  // namespace airgap
