#include "bundler/git/snapshot.hpp"

#include <fmt/format.h>

#include <boost/endian/conversion.hpp>

#include "wheelhouse/mirror/git_path.hpp"
#include "wheelhouse/store/origin_path.hpp"

namespace airgap {
namespace {

// Each line is an object's id, and then `count` more words.
std::vector<Strings> git_notes_in(const Pin& pin, const char* key, std::size_t count) {
  std::vector<Strings> all;
  for (const auto& line : pin.notes.list(key)) {
    const Strings& words = all.emplace_back(words_of(line));
    if (words.size() != count + 1 || words[0].size() != 40 || !from_hex(words[0]))
      throw invalid_lock(fmt::format("the lock's line '{}' of {} pins no commit", line, pin.name));
  }
  return all;
}

// The branch that a repository with no HEAD of its own starts on, if its first revision is one.
std::string branch_of(const GitSnapshot& snapshot) {
  if (snapshot.refs.contains("HEAD") || snapshot.commits.empty()) return snapshot.branch;
  const std::string named = "refs/heads/" + snapshot.commits.begin()->first;
  return snapshot.refs.contains(named) ? named : "";
}

}  // namespace

GitSnapshot GitSnapshot::from(const Pin& pin) {
  GitSnapshot snapshot{.url = pin.notes.text("from"), .branch = pin.notes.text("branch")};
  for (const auto& words : git_notes_in(pin, "refs", 1)) snapshot.refs[words[1]] = words[0];
  for (const auto& words : git_notes_in(pin, "revisions", 1)) snapshot.commits[words[1]] = words[0];
  for (const auto& words : git_notes_in(pin, "submodules", 3))
    snapshot.submodules.emplace(words[0], Submodule{percent_decode(words[1]), words[2], words[3]});
  for (const auto& words : git_notes_in(pin, "with_lfs", 0))
    snapshot.with_large_files.push_back(words[0]);
  return snapshot;
}

Notes GitSnapshot::notes() const {
  Notes notes{.texts = {{"from", url}, {"branch", branch}},
              .lists = {{"with_lfs", as_set(with_large_files)}}};
  for (const auto& [name, id] : refs) notes.lists["refs"].push_back(id + " " + name);
  for (const auto& [revision, id] : commits)
    notes.lists["revisions"].push_back(id + " " + revision);
  for (const auto& [parent, one] : submodules)
    notes.lists["submodules"].push_back(
        join({parent, percent_encode_path(one.path), one.url, one.commit}, " "));
  return notes;
}

std::string GitSnapshot::head() const {
  if (refs.contains("HEAD")) return refs.at("HEAD");
  return commits.empty() ? "" : commits.begin()->second;
}

std::string GitSnapshot::refs_text() const {
  const std::string named = branch_of(*this);
  std::string text = (named.empty() ? "" : "ref: " + named + "\n") + head() + " HEAD\n";
  for (const auto& [name, id] : refs) {
    if (name == "HEAD" || name.ends_with("^{}")) continue;
    text += id + " " + name + "\n";
    if (const auto peeled = refs.find(name + "^{}"); peeled != refs.end())
      text += peeled->second + " " + peeled->first + "\n";
  }
  return text;
}

Strings GitSnapshot::lasting_tips() const {
  Strings tips;
  for (const auto& [revision, id] : commits) tips.push_back(id);
  for (const auto& [name, id] : refs) {
    if (name.starts_with("refs/tags/") && !name.ends_with("^{}")) tips.push_back(id);
  }
  return as_set(tips);
}

Strings GitSnapshot::all_tips() const {
  Strings tips = lasting_tips();
  for (const auto& [name, id] : refs) tips.push_back(id);
  return as_set(tips);
}

std::string header_of_packs(const std::vector<Pin>& packs) {
  std::uint64_t objects = 0;
  for (const Pin& pack : packs)
    objects += parse_number(pack.notes.text(kPackObjectsNote)).value_or(0);
  std::string header{"PACK\0\0\0\2....", kPackHeaderBytes};
  boost::endian::store_big_u32(reinterpret_cast<unsigned char*>(&header[8]),
                               static_cast<std::uint32_t>(objects));
  return header;
}

std::vector<Pin> packs_among(const std::vector<Pin>& pins, const std::string& repository) {
  std::vector<Pin> packs;
  std::ranges::copy_if(pins, std::back_inserter(packs), [&](const Pin& pin) {
    return pin.name == repository && !pin.notes.text(kPackObjectsNote).empty();
  });
  return packs;
}

void publish_git_repositories(const Section& section, Depot& depot, Manifest& manifest) {
  const auto add = [&](const std::string& path, const Blob& blob) {
    manifest.routes.push_back({path, kBinaryType, blob});
  };
  for (const Pin& pin : section.pins) {
    const GitRoutes routes{pin.name};
    if (!pin.notes.text(kLargeFileCommitNote).empty())
      add(routes.large_file(pin.blob.digest.hex()), pin.blob);
    if (pin.kind != ArtifactKind::Git) continue;
    const std::vector<Pin> packs = packs_among(section.pins, pin.name);
    add(routes.refs(), pin.blob);
    add(routes.header(), depot.add_page(header_of_packs(packs)));
    for (std::size_t number = 0; number < packs.size(); ++number)
      add(routes.pack(number), packs[number].blob);
    add(routes.checksum(),
        depot.add_page(from_hex(pin.notes.text(kPackChecksumNote)).value_or("")));
  }
  for (const auto& entry : section.question.asked)
    stand_in_below(entry.substr(0, entry.find(' ')), "", manifest);
}

}  // namespace airgap
