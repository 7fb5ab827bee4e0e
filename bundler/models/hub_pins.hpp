#pragma once

#include "bundler/models/hub.hpp"

namespace airgap {

// Each file is a pin with its repository's name, the commit as its version, and this note.
inline constexpr const char* kHubFileNote = "file";

// Adds one repository's pins and revisions to `section`. The entries are all that name it.
void pin_hub_repository(const Job& job, const HubClient& hub, const std::vector<HubEntry>& entries,
                        const Section& old, Section& section);

}  // namespace airgap
