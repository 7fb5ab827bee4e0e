#include "agent/store/retention.hpp"

#include <algorithm>
#include <array>
#include <fstream>

#include "agent/setup/python_runtime_build.hpp"
#include "core/error.hpp"
#include "settings/paths.hpp"
#include "wheelhouse/relay/intake.hpp"

namespace airgap {
namespace {

std::optional<Entry> entry_before(const std::vector<Change>& setup, const Tree& tree,
                                  const fs::path& path) {
  for (const Change& change : setup) {
    const auto* made = std::get_if<PathChange>(&change.what);
    if (made != nullptr && (made->path == path || made->path == tree.resolve_parent(path)))
      return made->before;
  }
  return {};
}

std::optional<MirrorConfig> mirror_before(const std::vector<Change>& setup, const Tree& tree) try {
  const auto file = entry_before(setup, tree, kMirrorConfigPath);
  return file ? std::optional{MirrorConfig::parse(file->bytes)} : std::nullopt;
} catch (const Error&) {
  return {};  // That setup mended a damaged file.
}

// The manifest is the last to enter a store and the first to leave it.
fs::path manifest_path(const MirrorConfig& config, const Tree& tree) {
  return Store{tree.locate(config.store_dir)}.path_of(
      Digest::parse(config.generation).value_or(Digest{}));
}

struct Kept {
  std::vector<MirrorConfig> bundles;
  std::set<fs::path> folders;  // Of shares and runtimes: by name, as symlinks may lead to them.
};

// All that stood at any time since the bundle before this one was installed.
Kept find_kept(const Tree& tree, const MirrorConfig& current) {
  Kept kept{{current}};
  const auto keep_target = [&](const std::optional<Entry>& link) {
    if (link && link->kind == Entry::Kind::Symlink)
      kept.folders.insert(fs::path{link->bytes}.filename());
  };
  for (const char* link : {kSharedDir, kPythonRuntimePath}) keep_target(tree.read(link));
  Journal{tree}.walk_back([&](const Journal::Setup& one) {
    const std::vector<Change>& setup = one.changes;
    const auto before = mirror_before(setup, tree);
    if (before && before->generation != kept.bundles.back().generation) {
      if (kept.bundles.size() == 2) return false;
      kept.bundles.push_back(*before);
    }
    for (const char* link : {kSharedDir, kPythonRuntimePath})
      keep_target(entry_before(setup, tree, link));
    return true;
  });
  return kept;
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

// By its last two names, as a mount shows a path from the top of its own file system.
bool is_in_use(const fs::path& folder) {
  const std::string tail = "/" / folder.parent_path().filename() / folder.filename();
  std::error_code gone;
  for (const auto& process : fs::directory_iterator{"/proc", gone}) {
    if (!parse_number(process.path().filename().native())) continue;
    for (const char* table : {"mountinfo", "maps"}) {
      std::ifstream lines{process.path() / table};
      for (std::string line; std::getline(lines, line);) {
        if (contains(line, tail)) return true;
      }
    }
  }
  return false;
}

// A store may share its folder with the operator's files, so only the journal tells what is ours.
std::set<fs::path> names_of_built_folders(const Tree& tree) {
  std::set<fs::path> names;
  Journal{tree}.walk_back([&](const Journal::Setup& one) {
    const std::vector<Change>& setup = one.changes;
    for (const Change& change : setup) {
      const auto* step = std::get_if<ActionChange>(&change.what);
      if (step != nullptr &&
          (step->action.verb == Verb::BuildShare || step->action.verb == Verb::BuildPythonRuntime))
        names.insert(fs::path{step->action.arguments.at(0)}.filename());
    }
    return true;
  });
  return names;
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
  if (kept.bundles.size() > 1) add_digests_named_in(manifest_path(kept.bundles[1], tree), needed);

  const fs::path store_dir = tree.locate(current->store_dir);
  const Store store{store_dir};
  std::uint64_t dropped_bytes = 0;
  const auto drop = [&](const fs::path& path) {
    const auto digest = Digest::parse(path.filename().native());
    if (!digest || needed.contains(*digest) || !fs::is_regular_file(path)) return;
    dropped_bytes += fs::file_size(path);
    fs::remove(path);
  };
  Journal{tree}.walk_back([&](const Journal::Setup& one) {
    const std::vector<Change>& setup = one.changes;
    const auto before = mirror_before(setup, tree);
    if (before && before->store_dir == current->store_dir) drop(manifest_path(*before, tree));
    return true;
  });
  const fs::path blobs = store.path_of({}).parent_path();
  if (dropped_bytes > 0) sync_directory(blobs);
  for (const auto& entry : fs::directory_iterator{blobs}) drop(entry.path());
  fs::remove_all(Intake::folder_in(store_dir));

  const std::set<fs::path> ours = names_of_built_folders(tree);
  for (const auto& share : unused_folders_in(store_dir / "shares", ours, kept))
    fs::remove_all(share);
  for (const fs::path& home :
       {store_dir, tree.locate(fs::path{kPythonRuntimePath}.parent_path())}) {
    for (const auto& prefix : unused_folders_in(home / "runtimes", ours, kept))
      remove_python_runtime(prefix);
  }
  return dropped_bytes;
}

std::optional<std::string> dropped_bundle_of_rollback(const Tree& tree) {
  const Journal journal{tree};
  const auto setup = journal.pending() ? std::nullopt : journal.last();
  const auto before = setup ? mirror_before(*setup, tree) : std::nullopt;
  if (!before || serves_dropped_bundle(tree)) return {};
  const bool has_folders =
      std::ranges::all_of(std::array{kSharedDir, kPythonRuntimePath}, [&](const char* link) {
        const auto old = entry_before(*setup, tree, link);
        return !old || old->kind != Entry::Kind::Symlink || tree.exists(old->bytes);
      });
  if (has_folders && fs::exists(manifest_path(*before, tree))) return {};
  return before->generation;
}

bool serves_dropped_bundle(const Tree& tree) {
  const auto config = installed_mirror_config(tree);
  return config && !fs::exists(manifest_path(*config, tree));
}

}  // namespace airgap
