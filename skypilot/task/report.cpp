#include "skypilot/task/report.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace airgap {
namespace {

std::size_t task_line_start(const TaskCall& call) {
  return call.begin == 0 ? 0 : call.source->text.rfind('\n', call.begin - 1) + 1;
}

std::string task_line_of(const TaskCall& call) {
  const std::size_t start = task_line_start(call);
  return call.source->text.substr(start, call.source->text.find('\n', call.end) - start);
}

std::string without_continuations(const std::string& text) {
  std::string joined;
  bool continued = false;
  for (std::string_view line : lines_of(text + "\n")) {
    const bool spaced = joined.ends_with(' ') || line.starts_with(' ');
    if (continued && spaced) joined = std::string{trim(joined)} + ' ';
    if (continued) line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    continued = line.ends_with('\\');
    joined += continued ? std::string{line.substr(0, line.size() - 1)} : std::string{line} + '\n';
  }
  return std::string{trim(joined)} + (continued ? " \\" : "");
}

}  // namespace

bool has_ignore_comment(std::string_view text) {
  for (std::size_t at = text.find('#'); at != std::string_view::npos; at = text.find('#', at + 1)) {
    constexpr std::size_t kLongest = 40;
    const std::string comment = replace_all(std::string{text.substr(at + 1, kLongest)}, " ", "");
    if (comment.starts_with("sky-airgap:ignore")) return true;
  }
  return false;
}

void TaskReport::add(WantedList& list, const std::string& text, const Origin& origin) {
  budget_.spend(list.size());
  if (!muted && std::ranges::find(list, text, &Wanted::text) == list.end()) {
    list.push_back({text, origin});
  }
}

std::string TaskReport::printable(const std::string& text) const {
  std::string clean = shell_shown(text);
  for (const auto& value : secret_values) clean = replace_all(std::move(clean), value, "***");
  return without_task_credentials(clean);
}

void TaskReport::add_line(std::vector<TaskLine>& lines, TaskLine line) {
  if (muted || !seen_.insert(line.origin.says(line.text + line.why)).second) return;
  for (std::string* text : {&line.text, &line.why, &line.instead}) *text = printable(*text);
  lines.push_back(std::move(line));
}

void TaskReport::enter(const TaskCall& call) {
  constexpr std::size_t kLongest = 400;
  caller_ = {call.origin().line,
             call.source->text.substr(call.begin, std::min(call.end - call.begin, kLongest))};
}

void TaskReport::unknown(TaskLine line) {
  ++unknown_count_;
  line.caller = {caller_.line, printable(without_continuations(caller_.text))};
  line.awaits_repository = awaits_repository;
  if (awaits_repository) {
    line.why = "it reads files of a repository";
    line.instead = "nothing: 'sky-airgap bundle' reads them at the commit that it pins";
  }
  add_line(needs.unknown, std::move(line));
}

void TaskReport::unknown(const TaskCall& call, const std::string& why, const std::string& instead) {
  const std::string line = task_line_of(call);
  budget_.spend(line.size());
  unknown({call.origin(), without_continuations(line), why, instead});
}

void TaskReport::refuse(const TaskCall& call, const std::string& why, const std::string& instead) {
  const std::size_t before = needs.unknown.size();
  unknown(call, why, instead);
  if (needs.unknown.size() > before) needs.unknown.back().needs_edit = true;
}

bool TaskReport::require_known(const TaskCall& call, const std::string& value,
                               std::string_view what) {
  if (!has_shell_gap(value)) return true;
  const std::string gap = first_shell_gap(value);
  const std::string name = gap.substr(std::min<std::size_t>(1, gap.size()));
  if (has(secrets, name)) {
    unknown(call, fmt::format("{} depends on the secret {}", what, name),
            "write it out, or move the part that is no secret to envs");
  } else if (has(unvalued, name)) {
    unknown(call, fmt::format("{} depends on {}, which has no value in envs", what, name),
            fmt::format("give {} its value in envs", name));
  } else {
    unknown(call, fmt::format("{} depends on {}, which is known only at run time", what, gap),
            "write it out, or give it one value in envs");
  }
  return false;
}

void TaskReport::rewrite(TaskLine line) { add_line(needs.to_rewrite, std::move(line)); }

void TaskReport::advise(const TaskCall& call, const std::string& why, const std::string& advice) {
  const std::string line = task_line_of(call);
  budget_.spend(line.size());
  rewrite({call.origin(), without_continuations(line), why, advice});
}

TaskReport::Draft& TaskReport::draft_for(const TaskCall& call, const std::string& why,
                                         const TaskEdits& edits) {
  const std::string line = task_line_of(call);
  const auto [place, is_new] = drafts_.try_emplace(call.origin().says(line));
  Draft& draft = place->second;
  if (is_new) {
    draft.index = needs.to_rewrite.size();
    needs.to_rewrite.push_back({.origin = call.origin(),
                                .text = printable(without_continuations(line)),
                                .verbatim = true});
  }
  add_once(draft.whys, why);

  // A word such as $FLAGS stands for several arguments, and is written out when one changes.
  std::map<std::pair<std::size_t, std::size_t>, Strings> words;
  const std::size_t start = task_line_start(call);
  const auto span_of = [&](std::size_t at) {
    return std::pair{call.arguments[at].begin - start, call.arguments[at].end - start};
  };
  for (const auto& edit : edits) words[span_of(edit.first)];
  for (std::size_t at = 0; at < call.arguments.size(); ++at) {
    const auto word = words.find(span_of(at));
    if (word == words.end()) continue;
    const std::string text = edits.contains(at) ? edits.at(at) : shell_quoted(call.argument(at));
    if (!text.empty()) word->second.push_back(text);
  }
  for (const auto& [span, texts] : words) draft.edits[span] = join(texts, " ");
  return draft;
}

void TaskReport::publish(const TaskCall& call, const Draft& draft) {
  const std::string line = task_line_of(call);
  std::string changed;
  std::size_t done = 0;
  for (const auto& [span, text] : draft.edits) {
    if (span.first < done || span.second > line.size()) continue;
    changed += line.substr(done, span.first - done);
    if (text.empty() && changed.ends_with(' ')) changed.pop_back();
    changed += text;
    done = span.second;
  }
  changed = without_continuations(changed + line.substr(done));
  if (!draft.notes.empty()) changed += "  # " + join(draft.notes, "; ");
  budget_.spend(line.size() + changed.size());
  needs.to_rewrite[draft.index].why = printable(join(draft.whys, "; "));
  needs.to_rewrite[draft.index].instead = printable(changed);
}

void TaskReport::rewrite(const TaskCall& call, const std::string& why, const TaskEdits& edits,
                         const std::string& note) {
  if (muted) return;
  Draft& draft = draft_for(call, why, edits);
  if (!note.empty()) add_once(draft.notes, note);
  publish(call, draft);
}

void TaskReport::rewrite_after(const std::string& command, const TaskCall& call,
                               const std::string& why, const TaskEdits& edits) {
  if (muted) return;
  Draft& draft = draft_for(call, why, edits);
  const std::size_t start = task_line_start(call);
  // Without braces, "A || B" would become "(A || COMMAND) && B".
  const bool grouped = trim(task_line_of(call).substr(0, call.begin - start)).ends_with('|');
  draft.edits[{call.begin - start, call.begin - start}] = (grouped ? "{ " : "") + command + " && ";
  if (grouped) draft.edits[{call.end - start, call.end - start}] = "; }";
  publish(call, draft);
}

}  // namespace airgap
