#include <fmt/format.h>

#include "bundler/models/entry.hpp"
#include "skypilot/task/programs.hpp"
#include "wheelhouse/mirror/model_path.hpp"

namespace airgap {
namespace {

void add_ollama_model(TaskScan& scan, const TaskCall& call, const std::string& name,
                      const Origin& origin) {
  if (!scan.report.require_known(call, name, "the model")) return;
  if (has(scan.own_ollama_models, name.substr(0, name.rfind(":latest")))) return;
  if (is_word(name, "-_.:/")) {
    scan.report.add(scan.report.needs.models, "ollama:" + name, origin);
  } else {
    scan.report.unknown(call, fmt::format("'{}' is not the name of an Ollama model", name),
                        "write NAME or NAME:TAG");
  }
}

void scan_modelfile(TaskScan& scan, const TaskCall& call, const std::string& path) {
  const auto file = scan.read(path);
  if (!file) {
    scan.report.unknown(call, fmt::format("{} is not among the task's local files", path),
                        "put it in the task's workdir, so that its FROM line can be read");
    return;
  }
  std::size_t offset = 0;
  for (const auto& line : lines_of(file->text)) {
    const Strings words = words_of(line);
    if (words.size() == 2 && upper(words[0]) == "FROM" && !is_local_model(scan, words[1])) {
      add_ollama_model(scan, call, words[1], file->origin_at(offset));
    }
    offset += line.size() + 1;
  }
}

}  // namespace

bool is_local_model(const TaskScan& scan, const std::string& name) {
  if (name.starts_with('/') || name.starts_with('.') || name.starts_with('~')) return true;
  const std::string first = name.substr(0, name.find('/'));
  return name.ends_with('/') || scan.files.exists(scan.path_of(name)) ||
         is_listed(std::filesystem::path{name}.extension().native(),
                   ".gguf .bin .pt .pth .ckpt .safetensors .onnx .json .model .yaml .yml .h5") ||
         (first != name && is_listed(first,
                                     "datasets model models checkpoint checkpoints ckpt output "
                                     "outputs out results runs weights"));
}

bool is_hub_model_name(const std::string& name) {
  return contains(name, "/") && is_hub_repository(name) && !name.starts_with(kHubDatasets);
}

void add_hub_model(TaskScan& scan, const TaskCall& call, const Wanted& name,
                   const std::string& revision, const Strings& patterns) {
  std::string entry = "hf:" + name.text + (revision.empty() ? "" : "@" + revision);
  for (const auto& pattern : patterns) {
    entry += " " + pattern_as_word(pattern);
  }
  if (!scan.report.require_known(call, entry, "the model")) return;
  if (is_hub_repository(name.text) && (revision.empty() || is_hub_revision(revision))) {
    const bool is_dataset = name.text.starts_with(kHubDatasets);
    if (is_dataset) entry.erase(3, kHubDatasets.size());
    scan.report.add(is_dataset ? scan.report.needs.datasets : scan.report.needs.models, entry,
                    name.origin);
  } else {
    scan.report.unknown(call, fmt::format("'{}' is not a model on Hugging Face", entry.substr(3)),
                        "write OWNER/NAME, or start a folder with ./");
  }
}

void scan_hugging_face(TaskScan& scan, const TaskCall& call) {
  const TaskOptions options = call.options(
      "--revision --include --exclude --repo-type --type --local-dir --cache-dir --token "
      "--max-workers --local-dir-use-symlinks");
  const bool logs_in = options.operand(0) == "login" || options.operand(1) == "login";
  if ((logs_in && !scan.terms.mirror_https) || options.operand(0) == "upload") {
    scan.report.refuse(call, "it talks to huggingface.co itself",
                       "drop the line: the head's token fetches the model, and pods need none");
  }
  if (options.operand(0) != "download" || options.operands.size() < 2) return;
  const std::string type = options.value("--repo-type --type");
  const bool is_dataset = type == "dataset" && scan.terms.mirror_https;
  if (!type.empty() && type != "model" && !is_dataset) {
    scan.report.unknown(
        call, fmt::format("it downloads a {}, which is not a model", type),
        "download each file with curl, by its https://huggingface.co/.../resolve/ URL");
    return;
  }
  // What follows a pattern is a further one, as in "--include *.json *.txt".
  std::map<std::size_t, std::string> kinds;
  std::map<std::size_t, std::string> patterns;
  for (const auto& option : options.named) {
    if (!option.is("--include --exclude")) continue;
    kinds[option.last] = option.name.substr(2);
    patterns[option.last] = kinds[option.last] + "=" + option.value;
  }
  for (std::size_t at = 2; at < options.operands.size(); ++at) {
    const TaskOption& file = options.operands[at];
    kinds[file.first] = kinds.contains(file.first - 1) ? kinds[file.first - 1] : "include";
    patterns[file.first] =
        kinds[file.first] + "=" + file.value + (file.value.ends_with('/') ? "*" : "");
  }
  Strings ordered;
  for (const char* kind : {"include", "exclude"}) {
    for (const auto& pattern : patterns) {
      if (pattern.second.starts_with(kind)) ordered.push_back(pattern.second);
    }
  }
  add_hub_model(scan, call,
                {std::string{is_dataset ? kHubDatasets : ""} + options.operand(1),
                 call.origin_of(options.operands[1].first)},
                options.value("--revision"), ordered);
  if (const TaskOption* folder = options.find("--local-dir")) {
    scan.files.write(scan.path_of(folder->value), {});
  }
}

void scan_ollama(TaskScan& scan, const TaskCall& call) {
  const TaskOptions options = call.options("-f --file -q --quantize --format --keepalive");
  const std::string action = options.operand(0);
  if (options.operands.size() < 2) return;
  const std::string name = options.operand(1);
  if (action == "create") {
    const std::string file = options.value("-f --file");
    scan_modelfile(scan, call, file.empty() ? "Modelfile" : file);
  } else if (is_listed(action, "pull run show cp")) {
    add_ollama_model(scan, call, name, call.origin_of(options.operands[1].first));
  }
  if (is_listed(action, "create cp")) {
    const std::string made = options.operands.back().value;
    add_once(scan.own_ollama_models, made.substr(0, made.rfind(":latest")));
  }
  if (action != "pull" || has_shell_gap(name)) return;
  const Strings parts = split(name, '/');
  if (scan.reaches("https://" + (parts.size() == 3 ? parts[0] : kOllamaHost))) return;
  TaskEdits edits{{options.operands[0].first, "show"}};
  for (const auto& option : options.named) drop_task_option(option, edits);
  scan.report.rewrite(call,
                      "a pull asks Ollama's registry; the model is already in the pod's store, so "
                      "the line can also be dropped",
                      edits);
}

void scan_model_options(TaskScan& scan, const TaskCall& call) {
  const std::string program = call.program();
  const bool is_server = program.starts_with("vllm") || program.starts_with("sglang") ||
                         program.starts_with("text-generation") || program == "trtllm-serve";
  std::vector<std::pair<std::string, Wanted>> names;
  std::map<std::string, std::string> values;
  if (program == "vllm" && call.argument(1) == "serve" && call.arguments.size() > 2 &&
      !call.argument(2).starts_with('-')) {
    names.emplace_back("--model", Wanted{call.argument(2), call.origin_of(2)});
  }
  for (std::size_t at = 1; at < call.arguments.size(); ++at) {
    const std::string& text = call.arguments[at].text;
    if (!text.starts_with("--")) continue;
    const std::size_t mark = text.find('=');
    const std::string option = replace_all(text.substr(0, mark), "_", "-");
    const std::string value =
        mark == std::string::npos ? call.argument(at + 1) : text.substr(mark + 1);
    if (value.empty() || value.starts_with('-')) continue;
    values[option] = value;
    if (is_listed(option, "--output-dir --output --save-dir"))
      scan.files.write(scan.path_of(value), {});
    if (is_listed(option,
                  "--model --model-path --model-id --model-name --model-name-or-path "
                  "--pretrained-model-name-or-path --base-model --tokenizer "
                  "--tokenizer-path --tokenizer-name")) {
      names.emplace_back(option, Wanted{value, call.origin_of(at)});
    }
  }
  for (const auto& [option, name] : names) {
    if (is_local_model(scan, name.text) || split(name.text, '/').size() > 2) continue;
    // To other programs, "--model resnet50" is no name on the Hub.
    if (!is_server && !has_shell_gap(name.text) && !is_hub_model_name(name.text)) continue;
    const bool is_tokenizer = option.starts_with("--tokenizer");
    add_hub_model(scan, call, name, values[is_tokenizer ? "--tokenizer-revision" : "--revision"]);
  }
}

}  // namespace airgap
