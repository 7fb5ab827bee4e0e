#include "settings/reports.hpp"

#include "core/json.hpp"

namespace airgap {

AIRGAP_JSON_FIELDS(Greeting, hostname, identity, addresses)
AIRGAP_JSON_FIELDS(Assessment, changes, notes, missing_blobs, installed_generation, unfinished)
AIRGAP_JSON_FIELDS(FeltLimit, soft, hard)
AIRGAP_JSON_FIELDS(Undone, found_setup, changes, packages_left, notes)

std::optional<FeltLimit> FeltLimit::parse(std::string_view text) {
  const Strings words = words_of(text);
  if (words.size() != 2) return {};
  const auto soft = parse_number(words[0]);
  const auto hard = parse_number(words[1]);
  if (!soft || !hard) return {};
  return FeltLimit{*soft, *hard};
}

}  // namespace airgap
