#include "bundler/supply.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "bundler/archive.hpp"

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

Supply::Supply(std::string task, Depot& depot, const BundleOptions& options, const Paths& paths,
               Progress& progress)
    : depot_(depot),
      settings_{options.cache_dir, std::move(task)},
      paths_(paths),
      progress_(progress) {
  access.reveal = [&paths](std::string url) { return paths.secrets.revealed(std::move(url)); };
}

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
    missing.emplace_back(download).url = paths_.secrets.hidden(download.url);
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

std::vector<Fetched> Supply::measure(const std::vector<Download>& downloads) {
  std::vector<Download> asked = downloads;
  for (Download& download : asked) {
    if (download.digest && !depot_.open(*download.digest))
      download = {.url = download.url, .headers = {"Range: bytes=0-0"}};
  }
  std::vector<Fetched> results = fetch(asked);
  for (std::size_t at = 0; at < results.size(); ++at) {
    const auto& digest = downloads[at].digest;
    Fetched& result = results[at];
    if (!digest || !result.blob || result.blob->digest == *digest) continue;
    const auto size_bytes = parse_number(split(result.header("content-range"), '/').back());
    result = size_bytes ? Fetched{.blob = Blob{*digest, *size_bytes}} : fetch({downloads[at]})[0];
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
    const fs::path path = paths_.base_dir() / pin.path;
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
    // Repositories routinely replace their indexes. Any other file should never change.
    if (locked && (results[at].absent || (changed && pin.kind == ArtifactKind::Index))) {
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

std::string Supply::read(const Pin& pin) { return open(pin).text(); }

void Supply::copy_to(const Pin& pin, const fs::path& path) {
  fs::create_directories(path.parent_path());
  const Fd file = open_file(path, O_WRONLY | O_CREAT | O_TRUNC);
  open(pin).read([&](std::string_view bytes) { write_all(file.get(), bytes, path.native()); });
}

Pin Supply::extract_tool(const Pin& archive, const std::string& ending) {
  Pin tool{.kind = ArtifactKind::Tool,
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

}  // namespace airgap
