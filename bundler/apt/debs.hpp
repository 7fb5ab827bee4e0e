#pragma once

#include "bundler/apt/apt_get.hpp"

namespace airgap {

// Pins of kind "apt" for what apt chose, with the hashes that the signed indexes give.
std::vector<Pin> pin_debs(const std::vector<AptGet::Deb>& debs,
                          const std::vector<PinnedSuite>& suites, Supply& supply);

// The closure of `packages`, and what apt must upgrade along with it on a blade that is behind.
std::vector<AptGet::Deb> closure_with_ties(const AptGet& apt, const WantedList& packages,
                                           const std::vector<PinnedSuite>& suites, Supply& supply);

// Adds the routes and fallbacks for a section's suites and debs. Returns the indexes' paragraphs
// for those debs.
std::string publish_suites(const Section& section, Supply& supply, Manifest& manifest);

}  // namespace airgap
