#include "settings/engine/withdraw.hpp"

#include "settings/engine/block.hpp"
#include "settings/engine/journal.hpp"

namespace airgap {
namespace {

bool has_our_lines(const std::optional<Entry>& entry) {
  return entry && entry->kind == Entry::Kind::File &&
         (entry->bytes.starts_with(kDropInHeader) || block_in(entry->bytes));
}

// What each of the setting's paths held before our lines.
std::map<std::string, std::optional<Entry>> originals_of(const std::string& name,
                                                         const Tree& tree) {
  std::map<std::string, std::optional<Entry>> originals;
  Journal{tree}.walk_back([&](const Journal::Setup& setup) {
    for (const Change& change : setup.changes) {
      const auto* made = std::get_if<PathChange>(&change.what);
      // Skip our own folder, whose files several settings share.
      if (change.setting != name || made == nullptr || made->path.starts_with("/etc/sky-airgap/"))
        continue;
      auto& original = originals.try_emplace(made->path, made->before).first->second;
      if (has_our_lines(original)) original = made->before;
    }
    return true;
  });
  return originals;
}

// Restarts the file's reader. The journal has no restart for a program started after the setup.
void reread(const std::string& path, const Facts& facts, Draft& draft) {
  if (contains(path, "/systemd/")) draft.reload_systemd();
  for (const auto& [part, unit] : {std::pair{"/resolved.conf.d/", kResolvedUnit},
                                   {"/timesyncd.conf.d/", kTimesyncdUnit},
                                   {"/chrony/", kChronyUnit}}) {
    if (contains(path, part) && facts.active_units.contains(unit)) draft.restart(unit);
  }
  const Action reload{Verb::Reload, {kNetworkManagerUnit}};
  if (contains(path, "/NetworkManager/") && facts.active_units.contains(kNetworkManagerUnit))
    draft.act(reload, reload);
  if (contains(path, "/sysctl.d/") && facts.live)
    draft.note("kernel values that were raised stay so until the next boot");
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
  for (const auto& [path, original] : originals_of(name, facts.tree)) {
    const auto found = facts.tree.read(path);
    if (!found || !has_our_lines(found)) continue;
    if (draft.entry(path, without_our_lines(*found, original))) reread(path, facts, draft);
  }
}

}  // namespace airgap
