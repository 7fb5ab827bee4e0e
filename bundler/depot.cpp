#include "bundler/depot.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "core/log.hpp"

namespace airgap {

Depot::Depot(const BundleOptions& options, const fs::path& scratch, std::set<Digest> locked)
    : cache_(options.cache_dir),
      locked_(std::move(locked)),
      page_file_(std::make_shared<Fd>(open_file(scratch / "pages", O_RDWR | O_CREAT | O_EXCL))) {
  // Content is looked for in the cache, then in these bundles in this order, and upstream last.
  for (const auto& path : options.reuse) bundles_.emplace_back(path);
  std::vector<fs::path> others{options.output, options.since};
  others.insert(others.end(), options.usual_outputs.begin(), options.usual_outputs.end());
  std::set<fs::path> seen;
  for (const auto& path : others) {
    std::error_code absent;
    if (seen.insert(fs::canonical(path, absent)).second && !absent) draw_on_if_bundle(path);
  }
}

void Depot::draw_on_if_bundle(const fs::path& bundle) try {
  bundles_.emplace_back(bundle);
} catch (const Error& error) {
  log_debug("no earlier bundle to draw on: " + error.cause);
}

std::optional<OpenBlob> Depot::open(const Digest& digest) const {
  const std::scoped_lock lock{mutex_};
  if (const auto page = pages_.find(digest); page != pages_.end()) return page->second;
  if (const auto local = local_.find(digest); local != local_.end())
    return OpenBlob::of_file(local->second);
  if (auto cached = cache_.open(digest)) return cached;
  for (const auto& bundle : bundles_) {
    if (damaged_.contains({&bundle, digest})) continue;
    if (auto found = bundle.open(digest)) return found;
  }
  return {};
}

bool Depot::has(const Blob& blob) const {
  const auto found = open(blob.digest);
  return found && found->size_bytes == blob.size_bytes;
}

Blob Depot::add_local(const fs::path& path) {
  std::unique_lock lock{mutex_};
  if (const auto known = hashed_.find(path.native()); known != hashed_.end()) return known->second;
  lock.unlock();
  const Blob blob{Digest::of_file(path), fs::file_size(path)};
  lock.lock();
  local_[blob.digest] = path.native();
  sound_.insert(blob.digest);
  return hashed_[path.native()] = blob;
}

bool Depot::presume_local(const fs::path& path, const Blob& blob) {
  if (fs::file_size(path) != blob.size_bytes) return false;
  const std::scoped_lock lock{mutex_};
  if (!sound_.contains(blob.digest)) local_.try_emplace(blob.digest, path.native());
  return true;
}

void Depot::confirm(const std::set<Blob>& packed) {
  const std::scoped_lock lock{mutex_};
  for (const auto& blob : packed) {
    const auto local = local_.find(blob.digest);
    if (local != local_.end() && !pages_.contains(blob.digest)) hashed_[local->second] = blob;
  }
}

void Depot::postpone_checks(std::function<bool(const Blob&)> will_be_packed) {
  const std::scoped_lock lock{mutex_};
  will_be_packed_ = std::move(will_be_packed);
}

std::optional<OpenBlob> Depot::open_unchecked(const Blob& blob) const {
  {
    const std::scoped_lock lock{mutex_};
    if (!will_be_packed_ || !will_be_packed_(blob)) return {};
  }
  return open(blob.digest);
}

Blob Depot::add_stream(const std::function<void(const ByteSink&)>& produce) {
  return cache_.add_stream(produce);
}

Blob Depot::add_bytes(std::string_view bytes) { return cache_.add_bytes(bytes); }

Blob Depot::add_page(std::string_view bytes) {
  const Blob blob{Digest::of(bytes), bytes.size()};
  const std::scoped_lock lock{mutex_};
  if (pages_.contains(blob.digest)) return blob;
  write_all(page_file_->get(), bytes, "the cache");
  pages_[blob.digest] = {page_file_, page_file_bytes_, bytes.size()};
  page_file_bytes_ += bytes.size();
  return blob;
}

void Depot::adopt_download(const fs::path& path, const Blob& blob) {
  cache_.adopt(path, blob.digest);
  downloaded_bytes_ += blob.size_bytes;
}

std::optional<OpenBlob> Depot::open_sound(const Blob& blob) {
  while (auto found = open(blob.digest)) {
    std::unique_lock lock{mutex_};
    const bool known = sound_.contains(blob.digest);
    lock.unlock();
    if (known || found->digest() == blob.digest) {
      lock.lock();
      sound_.insert(blob.digest);
      return found;
    }
    discard_first_copy(blob.digest);
  }
  return {};
}

void Depot::discard_first_copy(const Digest& digest) {
  log_debug("dropping a damaged copy of " + digest.hex());
  const std::scoped_lock lock{mutex_};
  // In the order of open().
  if (pages_.erase(digest) > 0 || local_.erase(digest) > 0) return;
  if (fs::remove(cache_.path_of(digest))) return;
  for (const auto& bundle : bundles_) {
    if (bundle.open(digest) && damaged_.emplace(&bundle, digest).second) return;
  }
}

std::vector<Fetched> Depot::download(const std::vector<Download>& downloads, const Access& access,
                                     const DownloadSettings& settings, Progress& progress) {
  std::vector<Fetched> results = download_all(downloads, access, settings, progress);
  for (const auto& result : results) downloaded_bytes_ += result.received_bytes;
  return results;
}

void require_space(const fs::path& folder, std::uint64_t size_bytes, std::string_view what) {
  const fs::space_info space = fs::space(nearest_existing(folder));
  // Some network and FUSE file systems report no size at all.
  if (space.capacity == 0 || space.available >= size_bytes) return;
  throw Error{Code::DiskFull,
              fmt::format("'{}' has {} free; {} {}", folder.string(), human_size(space.available),
                          what, human_size(size_bytes)),
              fmt::format("free {} there, or choose a folder on a larger disk",
                          human_size(size_bytes - space.available))};
}

}  // namespace airgap
