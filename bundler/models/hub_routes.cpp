#include "bundler/models/hub_routes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bundler/models/hub_pins.hpp"
#include "core/json.hpp"
#include "wheelhouse/mirror/model_path.hpp"

namespace airgap {
namespace {

using HubSnapshot = std::map<std::string, Blob>;  // By path.

// Each file is described as a large one, since that form has the SHA-256, which is also its ETag.
Json hub_tree_item(const std::string& path, const Blob& blob) {
  const std::string hash = blob.digest.hex();
  constexpr std::size_t kPointerBytesLessSize = 125;
  const std::size_t pointer_bytes = kPointerBytesLessSize + std::to_string(blob.size_bytes).size();
  return {{"type", "file"},
          {"path", path},
          {"size", blob.size_bytes},
          {"oid", hash},
          {"lfs", {{"oid", hash}, {"size", blob.size_bytes}, {"pointerSize", pointer_bytes}}}};
}

// By what follows /tree/REVISION in the route's path.
std::map<std::string, Json> hub_trees_of(const HubSnapshot& files) {
  std::map<fs::path, Json> items;
  for (const auto& [path, blob] : files) {
    items[path] = hub_tree_item(path, blob);
    for (fs::path up = fs::path{path}.parent_path(); !up.empty(); up = up.parent_path()) {
      items[up] = {{"type", "directory"},
                   {"path", up.string()},
                   {"size", 0},
                   {"oid", Digest::of(up.native()).hex()}};
    }
  }
  std::map<std::string, Json> trees;
  for (const auto& [path, item] : items) {
    fs::path folder = path;
    while (!folder.empty()) {
      folder = folder.parent_path();
      const std::string tail = folder.empty() ? "" : "/" + folder.string();
      if (folder == path.parent_path()) trees[tail].push_back(item);
      trees[tail + kHubRecursiveMark].push_back(item);
    }
  }
  return trees;
}

Json hub_info_of(const std::string& repository, const HubRevision& revision,
                 const HubSnapshot& files) {
  Json info{
      {"id", repository},     {"modelId", repository}, {"sha", revision.commit}, {"private", false},
      {"gated", false},       {"disabled", false},     {"downloads", 0},         {"likes", 0},
      {"tags", Json::array()}};
  if (!revision.pipeline_tag.empty()) info["pipeline_tag"] = revision.pipeline_tag;
  if (!revision.library_name.empty()) info["library_name"] = revision.library_name;
  for (const auto& [path, blob] : files) {
    info["siblings"].push_back({{"rfilename", path}, {"size", blob.size_bytes}});
  }
  return info;
}

HubSnapshot hub_snapshot_in(const Section& section, const HubRevision& revision) {
  HubSnapshot files;
  for (const auto& pin : section.pins) {
    if (pin.name != "hf:" + revision.repository || pin.version != revision.commit) continue;
    const std::string path = pin.notes.text(kHubFileNote);
    if (!is_hub_file(path)) {
      throw invalid_lock(fmt::format("the lock gives a file of {} the path '{}'", pin.name, path));
    }
    files[path] = pin.blob;
  }
  return files;
}

// They have no hash, so their paths stand in for one.
HubSnapshot with_omitted_files(HubSnapshot files, const Section& section,
                               const HubRevision& revision) {
  for (const auto& line : section.notes.list(kHubOmittedNote)) {
    const Strings words = words_of(line);
    if (words.size() != 4 || words[0] != "hf:" + revision.repository || words[1] != revision.commit)
      continue;
    files.emplace(percent_decode(words[3]),
                  Blob{Digest::of(words[3]), parse_number(words[2]).value_or(0)});
  }
  return files;
}

// `ref` is a branch, a tag or the commit itself.
void publish_hub_ref(const std::string& repository, const std::string& ref,
                     const HubRevision& revision, const Section& section, Depot& depot,
                     Manifest& manifest) {
  const auto add_page = [&](const std::string& path, const Json& page) {
    manifest.routes.push_back({path, "application/json", depot.add_page(dump(page))});
  };
  const bool is_dataset = repository.starts_with(kHubDatasets);
  const HubSnapshot files = hub_snapshot_in(section, revision);
  const HubSnapshot listed = with_omitted_files(files, section, revision);
  const Json info =
      hub_info_of(repository.substr(is_dataset ? kHubDatasets.size() : 0), revision, listed);
  if (is_dataset) {
    // The clients' file system asks for the last commit of a folder.
    const Json commit{{"id", revision.commit},
                      {"title", ""},
                      {"message", ""},
                      {"authors", Json::array()},
                      {"date", "1970-01-01T00:00:00.000Z"}};
    add_page(hub_api_path(repository) + "/commits/" + ref, Json::array({commit}));
  }
  add_page(hub_info_path(repository, ref), info);
  if (ref == "main") add_page(hub_api_path(repository), info);
  for (const auto& [tail, tree] : hub_trees_of(listed)) {
    add_page(fmt::format("{}/tree/{}{}", hub_api_path(repository), ref, tail), tree);
  }
  const std::map<std::string, std::string> headers{{"X-Repo-Commit", revision.commit}};
  const std::string cache = (is_dataset ? "huggingface/hub/" : "huggingface/hub/models--") +
                            replace_all(repository, "/", "--");
  for (const auto& [path, blob] : files) {
    manifest.routes.push_back({fmt::format("{}{}/resolve/{}/{}", kHubPath, repository, ref, path),
                               kBinaryType, blob, headers});
    manifest.shared.push_back({join({cache, "snapshots", revision.commit, path}, "/"), blob});
    // Old clients fail on a read-only cache that has no such folder.
    manifest.shared.push_back({join({cache, "blobs", blob.digest.hex()}, "/"), blob});
  }
  if (ref != revision.commit) {
    manifest.shared.push_back({join({cache, "refs", ref}, "/"), depot.add_page(revision.commit)});
  }
}

}  // namespace

void publish_hub_models(const Section& section, Depot& depot, Manifest& manifest) {
  std::map<std::string, std::map<std::string, HubRevision>> served;  // By repository and ref.
  const std::vector<HubRevision> revisions = HubRevision::all_in(section);
  for (const auto& revision : revisions) {
    served[revision.repository].emplace(revision.revision, revision);
    served[revision.repository].emplace(revision.commit, revision);
  }
  // Code that names no revision asks for main, and means the one that was bundled for it.
  for (auto& [repository, refs] : served) {
    const HubRevision first = refs.begin()->second;
    const auto is_first = [&](const auto& ref) { return ref.second.commit == first.commit; };
    if (std::ranges::all_of(refs, is_first)) refs.emplace("main", first);
  }
  for (const auto& revision : revisions)
    served.try_emplace(revision.id, served[revision.repository]);

  // Without this, transformers 4 sets out to migrate the cache.
  if (!served.empty())
    manifest.shared.push_back({"huggingface/hub/version.txt", depot.add_page("1")});
  for (const auto& [repository, refs] : served) {
    for (const auto& [ref, revision] : refs) {
      publish_hub_ref(repository, ref, revision, section, depot, manifest);
    }
  }
}

}  // namespace airgap
