#include "settings/engine/withdraw.hpp"

#include "settings/engine/block.hpp"
#include "settings/engine/journal.hpp"

namespace airgap {
namespace {

bool has_our_lines(const std::optional<Entry>& entry) {
  return entry && entry->kind == Entry::Kind::File &&
         (entry->bytes.starts_with(kDropInHeader) || block_in(entry->bytes));
}

struct History {
  std::map<std::string, std::optional<Entry>> originals;  // What each path held before our lines.
  std::vector<Action> actions;
};

History history_of(const std::string& name, const Tree& tree) {
  History history;
  Journal{tree}.walk_back([&](const Journal::Setup& setup) {
    for (const Change& change : setup.changes) {
      if (change.setting != name) continue;
      if (const auto* step = std::get_if<ActionChange>(&change.what))
        history.actions.push_back(step->action);
      const auto* made = std::get_if<PathChange>(&change.what);
      // Several settings share what lies in our own folder.
      if (made == nullptr || made->path.starts_with("/etc/sky-airgap/")) continue;
      auto& original = history.originals.try_emplace(made->path, made->before).first->second;
      if (has_our_lines(original)) original = made->before;
    }
    return true;
  });
  return history;
}

// Absent when the file is to go.
std::optional<Entry> without_our_lines(Entry found, const std::optional<Entry>& original) {
  const bool replaced_symlink = original && original->kind == Entry::Kind::Symlink;
  if (found.bytes.starts_with(kDropInHeader) || replaced_symlink)
    return has_our_lines(original) ? std::nullopt : original;
  found.bytes = without_block(found.bytes);
  if (found.bytes.empty() && !original) return {};
  return found;
}

}  // namespace

void withdraw_setting(const std::string& name, const Facts& facts, Draft& draft) {
  const History history = history_of(name, facts.tree);
  bool changed = false;
  for (const auto& [path, original] : history.originals) {
    const auto found = facts.tree.read(path);
    if (!found || !has_our_lines(found)) continue;
    changed |= draft.entry(path, without_our_lines(*found, original));
    if (path.starts_with("/etc/systemd/")) draft.reload_systemd();
    if (path.starts_with("/etc/sysctl.d/") && facts.live)
      draft.note("the kernel values that settings." + name + " raised stay until the next boot");
  }
  if (!changed) return;
  for (const Action& action : history.actions) {
    if (action.arguments.empty() || !facts.active_units.contains(action.arguments[0])) continue;
    if (action.verb == Verb::Restart) draft.restart(action.arguments[0]);
    if (action.verb == Verb::Reload) draft.act(action, action);
  }
}

}  // namespace airgap
