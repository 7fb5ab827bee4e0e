#include "settings/engine/apply.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/error.hpp"
#include "settings/engine/block.hpp"

namespace airgap {
namespace {

bool is_kind(const std::optional<Entry>& entry, Entry::Kind kind) {
  return entry && entry->kind == kind;
}

void make(const Change& change, const Tree& tree, Machine& machine) {
  if (const auto* path = std::get_if<PathChange>(&change.what)) {
    const auto found = tree.read(path->path);
    if (is_kind(found, Entry::Kind::Folder) && is_kind(path->after, Entry::Kind::Folder)) return;
    if (found != path->before) {
      throw Error{Code::EditedSince, fmt::format("'{}' changed while we were at work", path->path),
                  "run the same command again"};
    }
    tree.put(path->path, path->after);
  } else if (const auto* kernel = std::get_if<KernelChange>(&change.what)) {
    machine.set_kernel_value(kernel->key, kernel->after);
  } else {
    machine.perform(std::get<ActionChange>(change.what).action);
  }
}

// If our block is unchanged, undoes only the block, and keeps the operator's later edits.
std::optional<Entry> with_block_undone(const std::optional<Entry>& found,
                                       const PathChange& change) {
  if (!found || found->kind != Entry::Kind::File || !change.after ||
      is_kind(change.before, Entry::Kind::Symlink)) {
    return {};
  }
  const auto ours = block_in(change.after->bytes);
  const auto earlier = change.before ? block_in(change.before->bytes) : std::nullopt;
  if (!ours && earlier && !block_in(found->bytes)) {  // The setup had taken the block out.
    Entry entry = *found;
    const bool was_first =
        change.before && change.before->bytes.starts_with(with_block("", *earlier));
    entry.bytes = with_block(entry.bytes, *earlier, was_first ? 0 : entry.bytes.size());
    return entry;
  }
  if (!ours) return {};
  if (const auto there = block_in(found->bytes); there != ours) {
    return there == earlier ? found : std::nullopt;  // Taken back before a crash, or by hand.
  }
  Entry entry = *found;
  entry.bytes = earlier ? with_block(entry.bytes, *earlier) : without_block(entry.bytes);
  return entry;
}

struct Inverse {
  std::vector<Change> changes;
  std::set<fs::path> folders;  // Where a writer that was killed may have left a file.
  Strings edited, packages_left, notes;
};

void invert_path(const Change& change, const PathChange& path, const Tree& tree, Inverse& inverse) {
  const auto found = tree.read(path.path);
  if (found == path.before) return;  // Never made, or undone before a crash.
  // A program that has deleted its own state, as `kubeadm reset` does, must not get it back.
  if (!found && path.path.starts_with("/var/lib/")) return;
  const bool our_folder =
      is_kind(found, Entry::Kind::Folder) && is_kind(path.after, Entry::Kind::Folder);
  if (!found || found == path.after || our_folder) {
    inverse.changes.push_back({change.setting, PathChange{path.path, found, path.before}});
  } else if (const auto merged = with_block_undone(found, path)) {
    inverse.changes.push_back({change.setting, PathChange{path.path, found, merged}});
  } else {
    inverse.edited.push_back(path.path);
  }
}

// Files, stops and removals are undone in reverse order. Restarts and reloads come after them.
Inverse inverse_of(const std::vector<Change>& changes, const Tree& tree) {
  Inverse inverse;
  std::vector<Change> rereads;
  for (auto change = changes.rbegin(); change != changes.rend(); ++change) {
    if (const auto* path = std::get_if<PathChange>(&change->what)) {
      inverse.folders.insert(fs::path{path->path}.parent_path());
      invert_path(*change, *path, tree, inverse);
    } else if (const auto* kernel = std::get_if<KernelChange>(&change->what)) {
      // A process whose limit is above fs.nr_open cannot change it any more, nor can its children.
      if (kernel->key == "fs.nr_open") {
        inverse.notes.push_back(fmt::format(
            "fs.nr_open stays at {} until the next boot, as running programs have that limit",
            kernel->after));
        continue;
      }
      inverse.changes.push_back(
          {change->setting, KernelChange{kernel->key, kernel->after, kernel->before}});
    } else if (const auto& [action, undo] = std::get<ActionChange>(change->what); undo) {
      const bool takes_away = undo->verb == Verb::Stop || undo->verb == Verb::RemovePythonRuntime ||
                              undo->verb == Verb::RemoveShare ||
                              undo->verb == Verb::RemoveCertificate;
      (takes_away ? inverse.changes : rereads).push_back({change->setting, ActionChange{*undo}});
    } else if (action.verb == Verb::InstallDebs) {
      inverse.packages_left = action.arguments;
    }
  }
  inverse.changes.insert(inverse.changes.end(), rereads.rbegin(), rereads.rend());
  return inverse;
}

// A service that will not restart must not keep the files from being restored.
Undone undo_pending(Inverse inverse, Journal& journal, Machine& machine) {
  Undone undone{.found_setup = true,
                .packages_left = std::move(inverse.packages_left),
                .notes = std::move(inverse.notes)};
  for (const auto& path : inverse.edited) {
    undone.notes.push_back(fmt::format("'{}' was edited after the setup, and is left", path));
  }
  for (const auto& folder : inverse.folders) journal.tree().remove_staged_in(folder);
  for (const auto& change : inverse.changes) {
    try {
      make(change, journal.tree(), machine);
      undone.changes.push_back(change);
    } catch (const Error& error) {
      if (std::holds_alternative<PathChange>(change.what)) throw;
      undone.failures.push_back(fmt::format("could not {}: {}", summary_of(change), error.cause));
    }
  }
  journal.discard_pending();
  return undone;
}

}  // namespace

void apply_changes(const std::vector<Change>& changes, Journal journal, Machine& machine,
                   const std::function<void(const Change&)>& announce) {
  if (changes.empty()) return;
  apply_on_probation(changes, journal, machine, announce);
  journal.commit();
}

void apply_on_probation(const std::vector<Change>& changes, Journal& journal, Machine& machine,
                        const std::function<void(const Change&)>& announce) {
  const Tree& tree = journal.tree();
  journal.begin(changes);
  for (auto change = changes.begin(); change != changes.end(); ++change) {
    try {
      if (announce) announce(*change);
      make(*change, tree, machine);
    } catch (const std::exception& failure) {
      Error error = as_error(failure);
      const Undone undone = with_context("undoing a setup that failed: " + error.cause, [&] {
        return undo_pending(inverse_of({changes.begin(), change + 1}, tree), journal, machine);
      });
      error.context.push_back(
          fmt::format("applying '{}'; the changes before it were undone", change->setting));
      for (const Strings* lines : {&undone.notes, &undone.failures}) {
        for (const auto& line : *lines) error.context.push_back("undoing: " + line);
      }
      throw error;
    }
  }
}

Undone roll_back(Journal journal, Machine& machine, OnEdited on_edited) {
  const Tree& tree = journal.tree();
  const auto pending = journal.pending();
  const auto changes = pending ? pending : journal.last();
  if (!changes) return {};
  Inverse inverse = inverse_of(*changes, tree);
  if (!inverse.edited.empty() && on_edited == OnEdited::Refuse) {
    throw Error{Code::EditedSince,
                "nothing was rolled back, as these were edited after the setup:\n  " +
                    join(inverse.edited, "\n  "),
                "add --keep-edited to leave them and roll back the rest, or move them away first"};
  }
  if (!pending) journal.reopen_last();
  return undo_pending(std::move(inverse), journal, machine);
}

}  // namespace airgap
