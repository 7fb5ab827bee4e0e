// inspect --diff
#include <fmt/format.h>

#include <algorithm>

#include "cli/terminal/bundle_output.hpp"
#include "cli/terminal/output.hpp"
#include "core/json.hpp"

namespace airgap {
namespace {

// All that a bundle has under one name, such as a package in two versions or a model's files.
struct NamedContent {
  Strings versions;
  std::set<Blob> blobs;
  bool operator==(const NamedContent&) const = default;
};
using BothSides = std::map<std::pair<std::string, std::string>, std::array<NamedContent, 2>>;

BothSides differing_names(const Manifest& old, const Manifest& now) {
  BothSides all;
  for (const std::size_t side : {0, 1}) {
    for (const Artifact& artifact : (side == 0 ? old : now).artifacts) {
      NamedContent& content = all[{name_of(artifact.kind), artifact.name}].at(side);
      if (!artifact.version.empty()) add_once(content.versions, artifact.version);
      content.blobs.insert(artifact.blob);
    }
  }
  std::erase_if(all, [](const auto& entry) { return entry.second[0] == entry.second[1]; });
  return all;
}

std::set<Blob> blobs_only_in(std::set<Blob> blobs, const std::set<Blob>& others) {
  std::erase_if(blobs, [&](const Blob& blob) { return others.contains(blob); });
  return blobs;
}

// A reviewer most needs to see when the version is the same but the content differs.
std::string shown_beside(const NamedContent& content, const NamedContent& other) {
  if (content.blobs.empty()) return "-";
  if (content.versions != other.versions && !content.versions.empty())
    return join(content.versions, ", ");
  const std::set<Blob> own = blobs_only_in(content.blobs, other.blobs);
  return std::string{trim(join(content.versions, ", ") +
                          (own.empty() ? "" : " sha256:" + own.begin()->digest.short_hex()))};
}

}  // namespace

void print_bundle_diff(const BundleFile& old, const BundleFile& now, bool as_json) {
  const std::set<Blob> fresh = blobs_only_in(now.manifest().blobs(), old.manifest().blobs());
  Json changes = Json::array();
  std::vector<Strings> rows{{"CHANGE", "KIND", "NAME", "WAS", "NOW"}};
  for (const auto& [key, sides] : differing_names(old.manifest(), now.manifest())) {
    const auto& [was, is] = sides;
    const char* change = was.blobs.empty() ? "added" : is.blobs.empty() ? "removed" : "changed";
    rows.push_back({change, key.first, key.second, shown_beside(was, is), shown_beside(is, was)});
    changes.push_back({{"change", change},
                       {"kind", key.first},
                       {"name", key.second},
                       {"old", was.versions},
                       {"new", is.versions},
                       {"new_files", blobs_only_in(is.blobs, was.blobs)}});
  }
  const std::string old_target = summary_of(old.manifest().target);
  const std::string new_target = summary_of(now.manifest().target);
  if (as_json) {
    print_json({{"id", now.id()},
                {"old_id", old.id()},
                {"changes", changes},
                {"target", now.manifest().target},
                {"old_target", old.manifest().target},
                {"new_files", fresh.size()},
                {"new_bytes", total_size_of(fresh)}});
    return;
  }
  if (rows.size() > 1) print_table(rows);
  if (old_target != new_target)
    print_line(fmt::format("The target was {}; it is {}.", old_target, new_target));
  print_line(old.id() == now.id()
                 ? "The two have the same content."
                 : fmt::format("New since {}: {} ({}), index pages included.", old.path().string(),
                               count_of(fresh.size(), "file"), human_size(total_size_of(fresh))));
}

}  // namespace airgap
