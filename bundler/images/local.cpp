#include "bundler/images/local.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "bundler/archive.hpp"
#include "core/json.hpp"

namespace airgap {
namespace {

constexpr std::uint64_t kMostListBytes = 16UL << 20;
constexpr const char* kSaveAgain = "make it again with 'docker save' or 'skopeo copy'";

std::string annotation(const OciEntry& entry, const char* key) {
  const auto found = entry.annotations.find(key);
  return found == entry.annotations.end() ? "" : found->second;
}

}  // namespace

LocalImages::LocalImages(const Job& job, fs::path path) : job_(job), path_(std::move(path)) {
  if (!fs::is_directory(path_)) unpack();
  // Docker 25 and later write both lists. Only the layout's has the manifests as they were.
  if (const auto index = find("index.json")) list_layout(*index);
  if (const auto manifest = find("manifest.json"); manifest && entries_.empty()) {
    list_classic(*manifest);
  }
  if (entries_.empty()) throw refuse("holds no image", kSaveAgain);
}

Error LocalImages::refuse(std::string_view why, std::string remedy) const {
  return {Code::Config, fmt::format("'{}' {}", job_.paths.portable(path_), why), std::move(remedy)};
}

void LocalImages::unpack() try {
  const std::string shown = job_.paths.portable(path_);
  job_.progress.step("images", "reading " + shown, 0);
  const OpenBlob file = OpenBlob::of_file(path_);
  require_space(job_.options.cache_dir, file.size_bytes, shown + " needs");
  std::map<std::string, std::string> links;
  each_member(file, "'" + shown + "'", [&](const TarMember& member) {
    if (member.kind == TarMember::Kind::File) {
      members_[member.name] = job_.depot.add_stream(member.read);
    } else if (!member.link.empty()) {
      links[member.name] = member.link;
    }
  });
  // A layer that repeats is saved as a link to the first.
  for (const auto& [name, target] : links) {
    if (members_.contains(target)) members_[name] = members_.at(target);
  }
} catch (Error& error) {
  if (error.code == Code::Unsupported) error.remedy = kSaveAgain;
  throw;
}

std::optional<Blob> LocalImages::find(const std::string& member) const {
  const fs::path name = fs::path{member}.lexically_normal();
  if (const auto found = members_.find(name); found != members_.end()) return found->second;
  if (!is_below(path_ / name, path_) || !fs::is_regular_file(path_ / name)) return {};
  return job_.depot.add_local(path_ / name);
}

Blob LocalImages::require(const std::string& member) const {
  if (const auto blob = find(member)) return *blob;
  throw refuse(fmt::format("lacks its file '{}'", member), kSaveAgain);
}

std::string LocalImages::read(const Blob& blob, std::uint64_t most_bytes) const {
  const auto found = job_.depot.open(blob.digest);
  return found ? found->slice(0, std::min(found->size_bytes, most_bytes)).text() : "";
}

void LocalImages::offer(const Blob& blob) const { find("blobs/sha256/" + blob.digest.hex()); }

void LocalImages::list_layout(const Blob& index) {
  const std::vector<OciEntry> all =
      OciDocument::parse(read(index, kMostListBytes), job_.paths.portable(path_)).entries;
  // A layout may list one name once for each platform, and the first counts.
  std::vector<OciEntry> listed;
  for (const bool suits : {true, false}) {
    std::ranges::copy_if(all, std::back_inserter(listed), [&](const OciEntry& entry) {
      return (entry.platform == oci_platform(job_.target)) == suits;
    });
  }
  for (const auto& entry : listed) {
    const std::string label = annotation(entry, "org.opencontainers.image.ref.name");
    std::string full = annotation(entry, "io.containerd.image.name");
    if (full.empty() && label.find_first_of("/:") != std::string::npos) full = label;
    std::optional<ImageName> name = ImageName::parse(full);
    if (name) name = name->or_latest();
    if (name && std::ranges::find(entries_, name, &Entry::name) != entries_.end()) continue;
    entries_.push_back({name, label, entry.blob});
  }
}

void LocalImages::list_classic(const Blob& manifest) try {
  constexpr std::uint64_t kMagicBytes = 4;
  for (const auto& image : Json::parse(read(manifest, kMostListBytes))) {
    std::vector<OciLayer> layers;
    for (const auto& member : image.at("Layers")) {
      const Blob layer = require(member);
      layers.push_back({layer, read(layer, kMagicBytes)});
    }
    const Blob top = job_.depot.add_bytes(write_oci_manifest(require(image.at("Config")), layers));
    const Json tags = image.value("RepoTags", Json{});
    if (tags.empty()) entries_.push_back({.top = top});
    for (const auto& tag : tags)
      entries_.push_back({ImageName::parse(tag.get<std::string>()), "", top});
  }
} catch (const Json::exception& error) {
  throw refuse(fmt::format("has a manifest.json that is not valid: {}", error.what()), kSaveAgain);
}

std::vector<LocalImages::Entry> LocalImages::select(const std::optional<ImageName>& name,
                                                    const std::string& written) const {
  std::vector<Entry> named;
  std::ranges::copy_if(entries_, std::back_inserter(named),
                       [](const Entry& entry) { return entry.name.has_value(); });
  if (!name) {
    if (!named.empty()) return named;
    throw refuse("gives no image a full name",
                 "end the entry in the name that pods use, such as ':registry.example/app:v1'");
  }
  const std::array<std::function<bool(const Entry&)>, 5> rules{
      [&](const Entry& entry) { return entry.top.digest == name->digest; },
      [&](const Entry& entry) {
        return entry.name && entry.name->place() == name->place() &&
               (name->tag.empty() || entry.name->tag == name->tag);
      },
      [&](const Entry& entry) { return entry.label == written; },
      [&](const Entry& entry) {
        return !entry.name && !name->tag.empty() && entry.label == name->tag;
      },
      [&](const Entry& entry) { return !entry.name && entries_.size() == 1; }};
  for (const auto& rule : rules) {
    const auto found = std::ranges::find_if(entries_, rule);
    if (found == entries_.end()) continue;
    const bool bare = found->label == written && written.find_first_of("/:") == std::string::npos;
    if (bare && !found->name) {
      job_.progress.warn(
          fmt::format("'{}' in '{}' is served as {}; for another name, end the entry in "
                      "':REGISTRY/REPOSITORY:{}'",
                      written, job_.paths.portable(path_), name->text(), written));
    }
    const bool keeps_name =
        found->name &&
        (bare || (name->tag.empty() && found->name.value_or(*name).place() == name->place()));
    return {{keeps_name ? found->name : name, found->label, found->top}};
  }
  Strings names;
  for (const auto& entry : entries_) names.push_back(entry.name ? entry.name->text() : entry.label);
  throw refuse(fmt::format("has no image '{}'", written),
               "name one that it has: " + join(names, ", "));
}

}  // namespace airgap
