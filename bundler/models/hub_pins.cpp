#include "bundler/models/hub_pins.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bundler/models/hub_choice.hpp"

namespace airgap {
namespace {

Strings asked_of_hub(const Question& question, const std::string& name) {
  Strings asked;
  for (const auto& text : question.asked) {
    if (text.substr(0, text.find_first_of("@ ")) == name) asked.push_back(text);
  }
  return asked;
}

const Pin* hub_pin_in(const std::vector<Pin>& pins, const std::string& commit,
                      const std::string& path) {
  const auto found = std::ranges::find_if(pins, [&](const Pin& pin) {
    return pin.version == commit && pin.notes.text(kHubFileNote) == path;
  });
  return found == pins.end() ? nullptr : &*found;
}

// A large file comes with its hash, so its download can wait until every source has answered.
void pin_hub_files(const Job& job, const HubClient& hub, const HubEntry& entry,
                   const HubRevision& revision, const std::vector<Pin>& kept,
                   std::vector<Pin>& pins, Strings& omitted) {
  const auto add = [&](const std::string& path, const Blob& blob) {
    pins.push_back({.kind = entry.is_dataset() ? ArtifactKind::Dataset : ArtifactKind::Model,
                    .name = entry.name(),
                    .version = revision.commit,
                    .blob = blob,
                    .url = hub.url_of(revision, path),
                    .notes = {.texts = {{kHubFileNote, path}}}});
  };
  std::vector<HubFile> unhashed;
  const std::vector<HubFile> listed = hub.list(entry, revision);
  for (const auto& file : choose_hub_files(entry, listed, job.progress)) {
    if (hub_pin_in(pins, revision.commit, file.path) != nullptr) continue;
    if (const Pin* known = hub_pin_in(kept, revision.commit, file.path)) {
      add(file.path, known->blob);
    } else if (file.digest) {
      add(file.path, {*file.digest, file.size_bytes});
    } else {
      unhashed.push_back(file);
    }
  }
  const std::vector<Blob> blobs = hub.fetch(entry, revision, unhashed);
  for (std::size_t at = 0; at < blobs.size(); ++at) add(unhashed[at].path, blobs[at]);
  if (!entry.is_dataset()) return;
  for (const auto& file : listed) {
    if (hub_pin_in(pins, revision.commit, file.path) == nullptr)
      omitted.push_back(fmt::format("{} {} {} {}", entry.name(), revision.commit, file.size_bytes,
                                    percent_encode_path(file.path)));
  }
}

}  // namespace

void pin_hub_repository(const Job& job, const HubClient& hub, const std::vector<HubEntry>& entries,
                        const Section& old, Section& section) {
  const std::string name = entries.at(0).name();
  std::vector<Pin> kept;
  std::ranges::copy_if(old.pins, std::back_inserter(kept),
                       [&](const Pin& pin) { return pin.name == name && !job.moves(pin); });
  std::map<std::string, HubRevision> revisions;
  for (const auto& known : HubRevision::all_in(old)) {
    if (!kept.empty() && known.repository == entries[0].repository) {
      revisions[known.revision] = known;
    }
  }
  const bool unchanged =
      !kept.empty() && asked_of_hub(old.question, name) == asked_of_hub(section.question, name);

  std::vector<Pin> pins = unchanged ? kept : std::vector<Pin>{};
  Strings& omitted = section.notes.lists[kHubOmittedNote];
  for (const auto& line : old.notes.list(kHubOmittedNote)) {
    if (unchanged && line.starts_with(name + " ")) omitted.push_back(line);
  }
  for (const auto& entry : entries) {
    if (!unchanged) job.progress.step("models", "looking up " + name, 0);
    if (!revisions.contains(entry.revision)) revisions[entry.revision] = hub.look_up(entry);
    const HubRevision& revision = revisions.at(entry.revision);
    add_once(section.notes.lists[kHubRevisionsNote], revision.line());
    if (!unchanged) pin_hub_files(job, hub, entry, revision, kept, pins, omitted);
  }
  section.pins.insert(section.pins.end(), pins.begin(), pins.end());
}

}  // namespace airgap
