#include "settings/paths.hpp"
#include "settings/settings.hpp"

namespace airgap {
namespace {

// Checks only names and sizes, as the store does for its blobs.
bool is_whole_share(const fs::path& folder, const Offer& offer) {
  return std::ranges::all_of(offer.shared_sizes, [&](const auto& file) {
    std::error_code absent;
    return fs::file_size(folder / file.first, absent) == file.second && !absent;
  });
}

}  // namespace

// A pod keeps the folder that the symlink named when it started, so each list of files gets its own
// folder. It is in the store, as a hard link cannot cross file systems.
void plan_shared_files(const Facts& facts, const Wishes& wishes, Draft& draft) {
  if (!facts.offer) return;
  const Offer& offer = *facts.offer;
  const fs::path share = fs::path{wishes.store_dir} / "shares" / offer.share_id;
  if (offer.shared_sizes.empty()) {
    draft.folder(share);
  } else if (!facts.tree.exists(share)) {
    draft.folder(share.parent_path());
    draft.act_on_files({Verb::BuildShare, {share}}, Action{Verb::RemoveShare, {share}});
  } else if (!is_whole_share(facts.tree.locate(share), offer)) {
    draft.act_on_files({Verb::BuildShare, {share}}, std::nullopt);
  }
  draft.symlink(kSharedDir, share);
}

}  // namespace airgap
