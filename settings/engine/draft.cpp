#include "settings/engine/draft.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "core/error.hpp"
#include "settings/engine/block.hpp"

namespace airgap {
namespace {

Entry ours(Entry::Kind kind, std::string bytes, mode_t mode) {
  return {kind, std::move(bytes), mode, ::geteuid(), ::getegid()};
}

}  // namespace

bool Draft::put(const fs::path& path, const Entry& wanted, std::vector<Change>& stage) {
  const fs::path resolved = facts_.tree.resolve_parent(path);
  const auto before = facts_.tree.read(resolved);
  if (before == wanted) return false;
  if (before && before->kind == Entry::Kind::Folder) {
    throw Error{Code::SettingRefused,
                fmt::format("'{}' is a folder, where a file or symlink belongs", path.string()),
                "move that folder out of the way"};
  }
  folder(resolved.parent_path());
  planned_.insert(resolved);
  stage.push_back({setting_, PathChange{resolved, before, wanted}});
  return true;
}

void Draft::folder(const fs::path& path) {
  const fs::path resolved = facts_.tree.resolve(path);
  if (planned_.contains(resolved) || fs::is_directory(facts_.tree.locate(resolved))) return;
  if (facts_.tree.exists(resolved)) {
    throw Error{Code::SettingRefused,
                fmt::format("'{}' is a file, where a folder belongs", path.string()),
                "move that file out of the way"};
  }
  put(resolved, ours(Entry::Kind::Folder, "", 0755), files_);
}

bool Draft::file(const fs::path& path, std::string bytes, mode_t mode) {
  return put(path, ours(Entry::Kind::File, std::move(bytes), mode), files_);
}

bool Draft::drop_in(const fs::path& path, std::string_view body, mode_t mode) {
  return file(path, kDropInHeader + std::string{body}, mode);
}

bool Draft::edit(const fs::path& path,
                 const std::function<std::string(const std::string&)>& rewrite) {
  return with_context("editing " + path.string(), [&] {
    const fs::path resolved = facts_.tree.resolve(path);
    Entry wanted = facts_.tree.read(resolved).value_or(ours(Entry::Kind::File, "", 0644));
    const std::string old_bytes = std::exchange(wanted.bytes, rewrite(wanted.bytes));
    return wanted.bytes != old_bytes && put(resolved, wanted, files_);
  });
}

bool Draft::block(const fs::path& path, std::string_view body) {
  return edit(path, [&](const std::string& text) { return with_block(text, body); });
}

bool Draft::symlink(const fs::path& path, const fs::path& target) {
  return put(path, ours(Entry::Kind::Symlink, target, 0777), files_);
}

bool Draft::remove(const fs::path& path) {
  const fs::path resolved = facts_.tree.resolve_parent(path);
  const auto before = facts_.tree.read(resolved);
  if (before) files_.push_back({setting_, PathChange{resolved, before, std::nullopt}});
  return before.has_value();
}

bool Draft::entry(const fs::path& path, const std::optional<Entry>& wanted) {
  return wanted ? put(path, *wanted, files_) : remove(path);
}

void Draft::symlink_after_actions(const fs::path& path, const fs::path& target) {
  put(path, ours(Entry::Kind::Symlink, target, 0777), actions_);
}

void Draft::kernel_value(const std::string& key, std::uint64_t value) {
  if (facts_.live && facts_.kernel.at(key) != value) {
    files_.push_back({setting_, KernelChange{key, facts_.kernel.at(key), value}});
  }
}

void Draft::reload_systemd() {
  const Action reload{Verb::ReloadSystemd};
  if (facts_.live && reload_.empty()) reload_.push_back({setting_, ActionChange{reload, reload}});
}

void Draft::act(Action action, std::optional<Action> undo) {
  const bool planned = std::ranges::any_of(actions_, [&](const Change& change) {
    const auto* earlier = std::get_if<ActionChange>(&change.what);
    return earlier != nullptr && earlier->action == action;
  });
  if (facts_.live && !planned)
    actions_.push_back({setting_, ActionChange{std::move(action), std::move(undo)}});
}

void Draft::act_on_files(Action action, std::optional<Action> undo) {
  files_.push_back({setting_, ActionChange{std::move(action), std::move(undo)}});
}

void Draft::restart(const std::string& unit) {
  act({Verb::Restart, {unit}},
      Action{facts_.active_units.contains(unit) ? Verb::RestartIfThere : Verb::Stop, {unit}});
}

bool Draft::will_change(const fs::path& path) const {
  return planned_.contains(facts_.tree.resolve_parent(path));
}

Plan Draft::finish() && {
  Plan plan{std::move(files_), std::move(notes_)};
  for (const auto* stage : {&reload_, &actions_}) {
    plan.changes.insert(plan.changes.end(), stage->begin(), stage->end());
  }
  return plan;
}

}  // namespace airgap
