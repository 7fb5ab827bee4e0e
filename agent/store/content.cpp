#include "agent/store/content.hpp"

#include <algorithm>

#include "agent/store/share_build.hpp"
#include "core/error.hpp"
#include "protocol/offer.hpp"
#include "settings/paths.hpp"
#include "wheelhouse/relay/intake.hpp"

namespace airgap {
namespace {

// This path works even when the agent's file was deleted after it started.
constexpr const char* kSelf = "/proc/self/exe";

const Digest& own_digest() {
  static const Digest digest = Digest::of_file(kSelf);
  return digest;
}

}  // namespace

Content::Content(const Tree& tree, const std::string& store_dir, std::string manifest_text)
    : store_dir_(store_dir),
      manifest_text_(std::move(manifest_text)),
      store_(tree.locate(store_dir)),
      generation_(Digest::of(manifest_text_)) {
  manifest_ = Manifest::parse(manifest_text_, "the bundle", [this](const Route& route) {
    cargo_.push_back(route.blob);
    has_python_index_ = has_python_index_ || route.is_python_index();
  });
  for (const Blob& blob : manifest_.blobs()) cargo_.push_back(blob);
  std::ranges::sort(cargo_);
  cargo_.erase(std::ranges::unique(cargo_).begin(), cargo_.end());

  const fs::path incoming = Intake::folder_in(tree.locate(store_dir));
  const bool interrupted = fs::exists(incoming);
  for (std::size_t index = 0; index < cargo_.size(); ++index) {
    const Blob& blob = cargo_[index];
    if (store_.has(blob)) continue;
    std::error_code absent;
    const std::uint64_t begun =
        interrupted ? fs::file_size(incoming / blob.digest.hex(), absent) : 0;
    missing_blobs_.push_back(index);
    missing_bytes_ += blob.size_bytes - (begun <= blob.size_bytes ? begun : 0);
  }
}

std::optional<Content> Content::stored(const Tree& tree, const std::string& store_dir,
                                       const Digest& generation) {
  auto text = read_file_if_present(Store{tree.locate(store_dir)}.path_of(generation));
  if (!text || Digest::of(*text) != generation) return {};
  Content content{tree, store_dir, std::move(*text)};
  std::string{}.swap(content.manifest_text_);
  return content;
}

Strings Content::labels_of(const std::set<Blob>& blobs) const {
  if (blobs.empty()) return {};
  return Manifest::parse(
             manifest_text_.empty() ? read_file(store_.path_of(generation_)) : manifest_text_,
             "the bundle")
      .labels_of(blobs);
}

void Content::store_manifest() {
  if (!manifest_text_.empty()) store_.add_bytes(std::exchange(manifest_text_, {}));
}

std::optional<MirrorConfig> installed_mirror_config(const Tree& tree) try {
  return MirrorConfig::parse(tree.text(kMirrorConfigPath));
} catch (const Error& error) {
  if (error.code != Code::ServiceFailed) throw;
  return {};  // Absent or damaged: a setup writes it anew.
}

std::optional<Content> Content::installed(const Tree& tree) {
  const auto config = installed_mirror_config(tree);
  const auto generation = config ? Digest::parse(config->generation) : std::nullopt;
  if (!config || !generation) return {};
  return stored(tree, config->store_dir, *generation);
}

Offer Content::offer() const {
  Offer offer = offer_of(manifest_, store_dir_);
  offer.generation = generation_.hex();
  offer.agent = installed_agent_path();
  offer.python_index = has_python_index_;
  offer.share_id = share_id_of(manifest_.shared);
  for (const auto& file : manifest_.shared) offer.shared_sizes[file.path] = file.blob.size_bytes;
  return offer;
}

std::string installed_agent_path() { return agent_path(own_digest().short_hex()); }

void install_agent(const Tree& tree) {
  const fs::path path = tree.locate(installed_agent_path());
  if (fs::exists(path) && (fs::equivalent(path, kSelf) || Digest::of_file(path) == own_digest()))
    return;
  fs::create_directories(path.parent_path());
  write_atomically(path, read_file(kSelf), 0755);
}

}  // namespace airgap
