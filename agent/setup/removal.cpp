#include "agent/setup/removal.hpp"

#include <unistd.h>

#include "agent/setup/checks.hpp"
#include "core/json.hpp"
#include "settings/paths.hpp"
#include "wheelhouse/relay/intake.hpp"

namespace airgap {

std::set<std::string> stores_in_journal(const Tree& tree) {
  std::set<std::string> stores;
  const auto collect = [&](const Journal::Setup& setup) {
    for (const Change& change : setup.changes) {
      const auto* made = std::get_if<PathChange>(&change.what);
      if (made == nullptr || !made->after || made->path != tree.resolve_parent(kMirrorConfigPath))
        continue;
      const Json config = Json::parse(made->after->bytes, nullptr, false);
      if (config.contains("store_dir")) stores.insert(config["store_dir"].get<std::string>());
    }
    return true;
  };
  const Journal journal{tree};
  collect({.changes = journal.pending().value_or(std::vector<Change>{})});
  journal.walk_back(collect);
  return stores;
}

bool remove_own_files(const Tree& tree, const std::set<std::string>& stores) {
  std::uintmax_t count = 0;
  // Either folder may hold the operator's files too. The undoing has removed shares and runtimes.
  for (const std::string& store : stores) {
    const fs::path top = tree.locate(store);
    if (is_image_layout(top)) continue;
    Store{top}.remove_partial_files();
    count += fs::remove_all(Intake::folder_in(top));
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator{top / "blobs/sha256", absent}) {
      if (Digest::parse(entry.path().filename().native())) count += fs::remove_all(entry.path());
    }
    ::rmdir((top / "blobs/sha256").c_str());
    ::rmdir((top / "blobs").c_str());
  }
  const fs::path state = tree.locate(kStateDir);
  for (const char* name :
       {"agents", "cluster-journal", "journal", "kubernetes", "misses.log", "shared", "shares"})
    count += fs::remove_all(state / name);
  tree.remove_staged_in(kStateDir);
  ::rmdir(state.c_str());
  return count > 0;
}

}  // namespace airgap
