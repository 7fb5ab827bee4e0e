#include "agent/store/retention.hpp"

#include <algorithm>
#include <fstream>

#include "agent/setup/checks.hpp"
#include "agent/setup/python_runtime_build.hpp"
#include "agent/store/history.hpp"
#include "agent/store/share_build.hpp"
#include "core/error.hpp"
#include "settings/paths.hpp"

namespace airgap {
namespace {

// The manifest is the last to enter a store and the first to leave it.
fs::path manifest_path(const std::string& store_dir, const MirrorConfig& bundle, const Tree& tree) {
  return Store{tree.locate(store_dir)}.path_of(Digest::parse(bundle.generation).value_or(Digest{}));
}

// Any hash in its text, so that nothing is lost to a manifest that is damaged or has keys that this
// version does not know.
void add_digests_named_in(const fs::path& manifest, std::set<Digest>& digests) {
  digests.insert(Digest::parse(manifest.filename().native()).value_or(Digest{}));
  std::ifstream text{manifest};
  for (std::string quoted; std::getline(text, quoted, '"');) {
    if (const auto digest = Digest::parse(quoted)) digests.insert(*digest);
  }
}

// Two stores have folders of the same name. `line` may be one of mountinfo.
bool mounts_its_twin(const std::string& line, const fs::path& process, const fs::path& folder) {
  const Strings fields = words_of(line);
  if (fields.size() < 10 || fs::path{fields[3]}.filename() != folder.filename()) return false;
  std::error_code unknown;
  const fs::path mounted = process / "root" / fs::path{fields[4]}.relative_path();
  return fs::exists(mounted, unknown) && !fs::equivalent(mounted, folder, unknown) && !unknown;
}

// By its last two names, as a mount shows a path from the top of its own file system.
bool is_in_use(const fs::path& folder) {
  const std::string tail = "/" / folder.parent_path().filename() / folder.filename();
  std::error_code gone;
  for (const auto& process : fs::directory_iterator{"/proc", gone}) {
    if (!parse_number(process.path().filename().native())) continue;
    for (const char* table : {"mountinfo", "maps"}) {
      std::ifstream lines{process.path() / table};
      for (std::string line; std::getline(lines, line);) {
        if (contains(line, tail) && !mounts_its_twin(line, process.path(), folder)) return true;
      }
    }
  }
  return false;
}

std::vector<fs::path> unused_folders_in(const fs::path& parent, const std::set<fs::path>& ours,
                                        const Kept& kept) {
  std::vector<fs::path> unused;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator{parent, absent}) {
    const std::string name = entry.path().filename();
    if (ours.contains(name) && !kept.folders.contains(name) && !is_in_use(entry.path())) {
      unused.push_back(entry.path());
    }
  }
  return unused;
}

}  // namespace

std::uint64_t drop_old_content(const Tree& tree, const Content& served) {
  const auto current = installed_mirror_config(tree);
  if (!current || current->generation != served.generation().hex()) return 0;
  const Kept kept = find_kept(tree, *current);
  std::set<Digest> needed{served.generation()};
  for (const Blob& blob : served.cargo()) needed.insert(blob.digest);
  if (kept.bundles.size() > 1)
    add_digests_named_in(manifest_path(current->store_dir, kept.bundles[1], tree), needed);

  const fs::path store_dir = tree.locate(current->store_dir);
  const std::uint64_t dropped_bytes = remove_blobs(store_dir, earlier_generations(tree), needed);
  const std::set<fs::path> ours = names_of_built_folders(tree);
  for (const auto& share : unused_folders_in(store_dir / "shares", ours, kept))
    fs::remove_all(share);
  std::set<std::string> homes = known_stores(tree);
  homes.insert(fs::path{kPythonRuntimePath}.parent_path());
  for (const std::string& home : homes) {
    for (const auto& prefix : unused_folders_in(tree.locate(home) / "runtimes", ours, kept))
      remove_python_runtime(prefix);
  }
  return dropped_bytes;
}

std::uint64_t free_other_stores(const Tree& tree, const CopyTerms& terms) {
  const auto current = installed_mirror_config(tree);
  if (!current || serves_dropped_bundle(tree)) return 0;
  std::uint64_t freed_bytes = 0;
  for (const std::string& name : listed_stores(tree)) {
    if (name == current->store_dir) continue;
    const fs::path other = tree.locate(name);
    if (is_image_layout(other) ||
        is_same_store(Store{tree.locate(current->store_dir)}, Store{other})) {
      unlist_store(tree, name);
      continue;
    }
    for (const MirrorConfig& bundle : find_kept(tree, *current).bundles)
      copy_bundle(tree, bundle.generation, name, current->store_dir, terms);
    std::set<Digest> manifests = earlier_generations(tree);
    manifests.insert(Digest::parse(current->generation).value_or(Digest{}));
    freed_bytes += remove_blobs(other, manifests, {});
    const std::set<fs::path> ours = names_of_built_folders(tree);
    for (const auto& share : unused_folders_in(other / "shares", ours, {})) fs::remove_all(share);
    if (std::ranges::any_of(ours,
                            [&](const auto& id) { return fs::exists(other / "shares" / id); })) {
      throw Error{Code::Busy, "pods still have the shared files of '" + name + "' mounted",
                  "recreate them, then run 'sky-airgap node setup'"};
    }
    unlist_store(tree, name);
  }
  return freed_bytes;
}

void fill_store_for_rollback(const Tree& tree, const CopyTerms& terms) {
  const auto before = mirror_before(Journal{tree}.last().value_or(std::vector<Change>{}), tree);
  // We never remove the folder itself, so one that is gone is on a disk that is gone.
  if (!before || Journal{tree}.pending() || !tree.exists(before->store_dir)) return;
  list_store(tree, before->store_dir);
  for (const std::string& store : listed_stores(tree))
    copy_bundle(tree, before->generation, store, before->store_dir, terms);
}

Strings restore_dropped_folders(const Tree& tree) try {
  const auto leads_nowhere = [&](const char* link) {
    return tree.read(link) && !tree.exists(link);
  };
  if (!leads_nowhere(kSharedDir) && !leads_nowhere(kPythonRuntimePath)) return {};
  const auto content = Content::installed(tree);
  if (!content) return {};
  if (leads_nowhere(kSharedDir)) {
    fs::create_directories(tree.locate(kSharedDir).parent_path());
    build_share(content->manifest().shared, content->store(), tree.locate(kSharedDir));
  }
  if (!leads_nowhere(kPythonRuntimePath)) return {};
  return {"its Python runtime is gone until the next 'node setup'"};
} catch (const std::exception& failure) {
  return {std::string{"its shared files are gone until the next 'node setup': "} + failure.what()};
}

std::optional<std::string> dropped_bundle_of_rollback(const Tree& tree) {
  const Journal journal{tree};
  const auto setup = journal.pending() ? std::nullopt : journal.last();
  const auto before = setup ? mirror_before(*setup, tree) : std::nullopt;
  if (!setup || !before || serves_dropped_bundle(tree)) return {};
  const auto runtime = entry_before(*setup, tree, kPythonRuntimePath);
  const bool has_runtime =
      !runtime || runtime->kind != Entry::Kind::Symlink || tree.exists(runtime->bytes);
  if (has_runtime && fs::exists(manifest_path(before->store_dir, *before, tree))) return {};
  return before->generation;
}

bool serves_dropped_bundle(const Tree& tree) {
  const auto config = installed_mirror_config(tree);
  return config && !fs::exists(manifest_path(config->store_dir, *config, tree));
}

}  // namespace airgap
