#include "agent/store/history.hpp"

#include "core/error.hpp"
#include "settings/paths.hpp"

namespace airgap {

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

std::set<Digest> earlier_generations(const Tree& tree) {
  std::set<Digest> generations;
  Journal{tree}.walk_back([&](const Journal::Setup& setup) {
    if (const auto before = mirror_before(setup.changes, tree))
      generations.insert(Digest::parse(before->generation).value_or(Digest{}));
    return true;
  });
  return generations;
}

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

std::set<fs::path> names_of_built_folders(const Tree& tree) {
  std::set<fs::path> names;
  Journal{tree}.walk_back([&](const Journal::Setup& one) {
    for (const Change& change : one.changes) {
      const auto* step = std::get_if<ActionChange>(&change.what);
      if (step != nullptr &&
          (step->action.verb == Verb::BuildShare || step->action.verb == Verb::BuildPythonRuntime))
        names.insert(fs::path{step->action.arguments.at(0)}.filename());
    }
    return true;
  });
  return names;
}

std::uint64_t run_that_replaced(const Tree& tree, const Digest& generation) {
  const auto current = installed_mirror_config(tree);
  if (!current || current->generation == generation.hex()) return 0;
  std::uint64_t run = 0;
  bool came_first = false;
  Journal{tree}.walk_back([&](const Journal::Setup& setup) {
    const std::string before =
        mirror_before(setup.changes, tree).value_or(MirrorConfig{}).generation;
    if (before == current->generation) came_first = false;
    if (before == generation.hex()) came_first = true;
    if (before == generation.hex() && run == 0) run = setup.run;
    return true;
  });
  return came_first ? run : 0;
}

}  // namespace airgap
