#include "agent/store/damage.hpp"

#include "core/error.hpp"
#include "settings/paths.hpp"

namespace airgap {
namespace {

bool has_wrong_bytes(const fs::path& path, const Digest& digest,
                     const std::function<void()>& on_progress) try {
  Hasher hasher;
  OpenBlob::of_file(path).read([&](std::string_view bytes) {
    hasher.add(bytes);
    on_progress();
  });
  return hasher.finish() != digest;
} catch (const Error& error) {
  if (error.code == Code::Interrupted) throw;
  return true;  // A bad sector.
}

}  // namespace

Strings remove_damaged_blobs(const Tree& tree, const Content& content,
                             const std::function<void()>& on_progress) {
  std::set<Blob> damaged;
  for (const Blob& blob : content.cargo()) {
    const fs::path path = content.store().path_of(blob.digest);
    if (fs::exists(path) && has_wrong_bytes(path, blob.digest, on_progress)) damaged.insert(blob);
  }
  // A shared file is a hard link to its blob, so it is damaged too.
  for (const SharedFile& file : content.manifest().shared) {
    if (!damaged.contains(file.blob)) continue;
    const fs::path name = tree.locate(fs::path{kSharedDir} / file.path);
    std::error_code absent;
    if (fs::equivalent(name, content.store().path_of(file.blob.digest), absent)) fs::remove(name);
  }
  for (const Blob& blob : damaged) fs::remove(content.store().path_of(blob.digest));
  return content.labels_of(damaged);
}

}  // namespace airgap
