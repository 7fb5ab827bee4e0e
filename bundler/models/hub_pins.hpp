#pragma once

#include "bundler/models/hub.hpp"

namespace airgap {

// Each file is a pin with its repository's name, the commit as its version, and this note.
inline constexpr const char* kHubFileNote = "file";

// "NAME COMMIT SIZE PATH" of each file that a data set's patterns leave out. The mirror lists them
// too, so that loading a split fails where it would otherwise just have fewer rows.
inline constexpr const char* kHubOmittedNote = "omitted_files";

// Adds one repository's pins and revisions to `section`. The entries are all that name it.
void pin_hub_repository(const Job& job, const HubClient& hub, const std::vector<HubEntry>& entries,
                        const Section& old, Section& section);

}  // namespace airgap
