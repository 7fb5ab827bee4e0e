#include "bundler/depot.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "bundler/archive.hpp"
#include "core/log.hpp"

namespace airgap {
namespace {

Pin archive_of(Pin pin) {
  pin.blob = pin.archive;
  pin.member.clear();
  return pin;
}

Error lost(const std::vector<const Pin*>& pins) {
  Strings lines;
  for (const Pin* pin : pins) {
    const std::string place = pin->url + pin->path + pin->notes.text("from");
    lines.push_back(fmt::format("{} ({}): {}", pin->label(), pin->blob.digest.short_hex(),
                                place.empty() ? "it was made on a head" : "no longer at " + place));
  }
  return {Code::PinLost,
          fmt::format("the lock pins {} that neither the cache, an earlier bundle nor the upstream "
                      "has:\n  {}",
                      count_of(pins.size(), "file"), join(lines, "\n  ")),
          fmt::format("give --reuse a full bundle made from this lock, or move the pin with "
                      "'sky-airgap bundle --update {}'",
                      pins.front()->name)};
}

}  // namespace

Depot::Depot(const BundleOptions& options, const fs::path& scratch, std::set<Digest> locked)
    : cache_(options.cache_dir),
      locked_(std::move(locked)),
      page_file_(std::make_shared<Fd>(open_file(scratch / "pages", O_RDWR | O_CREAT | O_EXCL))) {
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
  if (const auto local = local_.find(digest); local != local_.end()) {
    return OpenBlob{std::make_shared<Fd>(open_file(local->second, O_RDONLY)), 0,
                    fs::file_size(local->second)};
  }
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

Supply::Supply(std::string task, Depot& depot, const BundleOptions& options, fs::path base_dir,
               Progress& progress)
    : depot_(depot),
      settings_{options.cache_dir, std::move(task)},
      base_dir_(std::move(base_dir)),
      progress_(progress) {}

std::vector<Fetched> Supply::fetch(const std::vector<Download>& downloads, int attempts) {
  std::vector<Fetched> results(downloads.size());
  std::vector<Download> missing;
  std::uint64_t total_bytes = 0;
  bool sizes_known = true;
  for (std::size_t at = 0; at < downloads.size(); ++at) {
    const Download& download = downloads[at];
    if (download.digest) {
      // With no size to go by, only the hash shows that the copy at hand is whole.
      const Blob blob{*download.digest, download.size_bytes.value_or(0)};
      const bool at_hand = download.size_bytes && depot_.has(blob);
      if (const auto found = at_hand ? depot_.open(blob.digest) : depot_.open_sound(blob)) {
        results[at].blob = Blob{blob.digest, found->size_bytes};
        continue;
      }
    }
    missing.push_back(download);
    total_bytes += download.size_bytes.value_or(0);
    sizes_known = sizes_known && download.size_bytes;
  }
  if (missing.empty()) return results;

  require_space(settings_.cache_dir, total_bytes, "the downloads need");
  std::string what = file_name_in(missing[0].url);
  if (missing.size() > 1 || Digest::parse(what)) what = count_of(missing.size(), "file");
  progress_.step(settings_.task, "downloading " + what, sizes_known ? total_bytes : 0);
  DownloadSettings settings = settings_;
  settings.attempts = attempts;
  std::vector<Fetched> fetched = depot_.download(missing, access, settings, progress_);
  auto next = fetched.begin();
  for (auto& result : results) {
    if (!result.blob) result = std::move(*next++);
  }
  return results;
}

void Supply::require(const std::vector<Pin>& pins) {
  std::vector<Pin> whole;
  std::set<Blob> archives;  // Several tools may come out of one.
  for (const auto& pin : pins) {
    if (depot_.has(pin.blob) || depot_.open_sound(pin.blob)) continue;
    if (pin.member.empty()) {
      whole.push_back(pin);
    } else if (archives.insert(pin.archive).second) {
      whole.push_back(archive_of(pin));
    }
  }
  require_whole_files(whole);
  for (const auto& pin : pins) {
    if (pin.member.empty() || depot_.has(pin.blob)) continue;
    if (extract_tool(archive_of(pin), pin.member).blob != pin.blob) throw lost({&pin});
  }
}

void Supply::require_whole_files(const std::vector<Pin>& pins) {
  std::vector<const Pin*> remote;
  std::vector<const Pin*> gone;
  std::vector<Download> downloads;
  const auto is_noted = [](const Pin& pin) { return !pin.notes.text("from").empty(); };
  std::vector<Pin> noted;
  std::ranges::copy_if(pins, std::back_inserter(noted), is_noted);
  restore(noted);
  for (const auto& pin : pins) {
    if (is_noted(pin) && depot_.has(pin.blob)) continue;
    const fs::path path = base_dir_ / pin.path;
    if (!pin.url.empty()) {
      remote.push_back(&pin);
      downloads.push_back({pin.url, pin.blob.digest, pin.blob.size_bytes});
    } else if (!fs::is_regular_file(path) || depot_.add_local(path) != pin.blob) {
      gone.push_back(&pin);
    }
  }
  if (!gone.empty()) throw lost(gone);

  std::vector<Fetched> results = fetch(downloads);
  for (std::size_t at = 0; at < results.size(); ++at) {
    std::optional<Error>& error = results[at].error;
    if (!error) continue;
    const Pin& pin = *remote[at];
    const bool locked = depot_.is_locked(pin.blob.digest);
    const bool changed = error->code == Code::HashMismatch;
    // An index is replaced in place as a matter of course. Any other file should never change.
    if (locked && (results[at].absent || (changed && pin.kind == "index"))) {
      gone.push_back(&pin);
      continue;
    }
    if (locked && changed) {
      error->remedy = fmt::format(
          "if you trust the new content, move the pin with 'sky-airgap bundle --update {}'",
          pin.name);
    } else if (results[at].absent) {
      error->remedy = "the index that lists it is out of date; run 'sky-airgap bundle --update'";
    }
    throw Error{*error};
  }
  if (!gone.empty()) throw lost(gone);
}

OpenBlob Supply::open(const Pin& pin) {
  if (auto found = depot_.open_sound(pin.blob)) return *found;
  require({pin});
  if (auto found = depot_.open_sound(pin.blob)) return *found;
  throw lost({&pin});
}

std::string Supply::read(const Pin& pin) {
  std::string content;
  open(pin).read([&](std::string_view bytes) { content += bytes; });
  return content;
}

void Supply::copy_to(const Pin& pin, const fs::path& path) {
  fs::create_directories(path.parent_path());
  const Fd file = open_file(path, O_WRONLY | O_CREAT | O_TRUNC);
  open(pin).read([&](std::string_view bytes) { write_all(file.get(), bytes, path.native()); });
}

Pin Supply::extract_tool(const Pin& archive, const std::string& ending) {
  Pin tool{.kind = "tool",
           .name = archive.name,
           .version = archive.version,
           .url = archive.url,
           .path = archive.path,
           .member = ending,
           .archive = archive.blob};
  const OpenBlob bytes = open(archive);
  tool.blob = depot_.add_stream([&](const ByteSink& sink) {
    const auto wanted = [&](std::string_view name) { return name.ends_with(ending); };
    if (!read_member(bytes, archive.label(), wanted, sink)) {
      throw Error{Code::Unsupported, fmt::format("{} holds no '{}'", archive.label(), ending),
                  "bundle from an upstream that has its makers' own build"};
    }
  });
  return tool;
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
