#pragma once

#include <atomic>
#include <list>
#include <mutex>
#include <set>

#include "bundler/download.hpp"
#include "bundler/lock.hpp"
#include "bundler/request.hpp"
#include "wheelhouse/bundle/bundle_file.hpp"

namespace airgap {

// Every place that a blob can come from without the network: the user's own files, the cache and
// earlier bundles. Any thread may call.
class Depot : public BlobSource {
 public:
  // `locked` is what the old lock pins. `scratch` is a private folder.
  Depot(const BundleOptions& options, const fs::path& scratch, std::set<Digest> locked);

  std::optional<OpenBlob> open(const Digest& digest) const override;
  bool has(const Blob& blob) const;
  bool is_locked(const Digest& digest) const { return locked_.contains(digest); }

  // Hashes the file, once, and then reads it where it lies.
  Blob add_local(const fs::path& path);
  Blob add_stream(const std::function<void(const ByteSink&)>& produce);
  Blob add_bytes(std::string_view bytes);
  // For what publishing makes anew in each run. It is not cached, which spares two flushes each.
  Blob add_page(std::string_view bytes);
  Blob add_file(const fs::path& path) { return cache_.add_file(path); }
  // Moves in a file below the cache's folder that another program downloaded and checked.
  void adopt_download(const fs::path& path, const Blob& blob);

  // The blob, from the first place where its bytes are right.
  std::optional<OpenBlob> open_sound(const Blob& blob);

  // Packing hashes every file that it copies. The next four methods avoid hashing a large file
  // twice.

  // Assumes that the file is this blob until add_local or packing hashes it. False if sizes differ.
  bool presume_local(const fs::path& path, const Blob& blob);
  // Packing has verified these blobs, so add_local need not hash their files again.
  void confirm(const std::set<Blob>& packed);
  // `will_be_packed` may be null, for none.
  void postpone_checks(std::function<bool(const Blob&)> will_be_packed);
  // The blob, if its check is postponed. Results made from it are valid only after packing checks
  // it.
  std::optional<OpenBlob> open_unchecked(const Blob& blob) const;

  std::vector<Fetched> download(const std::vector<Download>& downloads, const Access& access,
                                const DownloadSettings& settings, Progress& progress);
  std::uint64_t downloaded_bytes() const { return downloaded_bytes_; }

 private:
  void draw_on_if_bundle(const fs::path& bundle);
  void discard_first_copy(const Digest& digest);

  Store cache_;
  std::list<BundleMembers> bundles_;
  std::set<Digest> locked_;
  std::atomic<std::uint64_t> downloaded_bytes_ = 0;

  mutable std::mutex mutex_;
  // Paths as strings: an fs::path also keeps each of its parts, at several times the size.
  std::map<std::string, Blob> hashed_;
  std::map<Digest, std::string> local_;
  std::shared_ptr<const Fd> page_file_;
  std::uint64_t page_file_bytes_ = 0;
  std::map<Digest, OpenBlob> pages_;
  std::set<std::pair<const BundleMembers*, Digest>> damaged_;
  std::set<Digest> sound_;
  std::function<bool(const Blob&)> will_be_packed_;
};

// Throws Code::DiskFull unless `folder` has room.
void require_space(const fs::path& folder, std::uint64_t size_bytes, std::string_view what);

}  // namespace airgap
