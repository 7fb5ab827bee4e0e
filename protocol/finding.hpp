#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

namespace airgap {

// Doctor's table has a column for each check before SkyPilot, in this order.
enum class Check : std::uint8_t {
  Limits,
  Dns,
  Mirror,
  Proxy,
  Clock,
  Disk,
  Pods,
  Services,
  Gpu,
  Ports,
  SkyPilot,
};
enum class Layer : std::uint8_t { Login, Service, Runtime, Pod, Head };

// As the output and the JSON have them.
std::string_view name_of(Check check);
std::string_view name_of(Layer layer);
std::vector<Check> checks_of_a_node();

// One check, at one layer of one machine. It passed unless it has a fault.
struct Finding {
  Check check = Check::Limits;
  Layer layer = Layer::Login;
  std::string fault;  // Stable, like an error's code.
  std::string cause, remedy;
  std::string peer;  // For traffic between pods, the node at the other end.

  bool failed() const { return !fault.empty(); }
};
using Findings = std::vector<Finding>;
void to_json(nlohmann::json& json, const Finding& finding);
void from_json(const nlohmann::json& json, Finding& finding);

// The soft and hard open-file limits that a process really got.
struct FileLimit {
  std::uint64_t soft = 0, hard = 0;

  // From the output of kPrintLimits.
  static std::optional<FileLimit> parse(std::string_view text);
};
void to_json(nlohmann::json& json, const FileLimit& limit);
void from_json(const nlohmann::json& json, FileLimit& limit);
inline constexpr const char* kPrintLimits = "echo $(ulimit -Sn) $(ulimit -Hn)";

// Passes when the limit is the wished one or, with none wished, enough for Ray.
Finding judge_limit(Layer layer, const FileLimit& limit, std::optional<std::uint64_t> wished);

}  // namespace airgap
