#pragma once

#include "core/digest.hpp"
#include "settings/apply.hpp"

namespace airgap {

// The agent's answers to the head's requests.

struct Greeting {
  std::string hostname, identity;
  Strings addresses;  // ADDRESS/PREFIX
};

struct Assessment {
  std::vector<Change> changes;
  Strings notes;
  std::vector<Blob> missing_blobs;
  std::string installed_generation;
  bool unfinished = false;  // A setup or rollback was cut short, and is not undone yet.
};

// The soft and hard open-file limits that a process really got.
struct FeltLimit {
  std::uint64_t soft = 0, hard = 0;

  // From the output of kPrintLimits.
  static std::optional<FeltLimit> parse(std::string_view text);
};
inline constexpr const char* kPrintLimits = "echo $(ulimit -Sn) $(ulimit -Hn)";

void to_json(nlohmann::json& json, const Greeting& greeting);
void from_json(const nlohmann::json& json, Greeting& greeting);
void to_json(nlohmann::json& json, const Assessment& assessment);
void from_json(const nlohmann::json& json, Assessment& assessment);
void to_json(nlohmann::json& json, const FeltLimit& limit);
void from_json(const nlohmann::json& json, FeltLimit& limit);
void to_json(nlohmann::json& json, const Undone& undone);
void from_json(const nlohmann::json& json, Undone& undone);

}  // namespace airgap
