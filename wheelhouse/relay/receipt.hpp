#pragma once

#include <compare>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <set>
#include <vector>

#include "core/digest.hpp"

namespace airgap {

// A manifest's blobs, sorted. Every node takes those that it lacks in this one order, so a node
// never waits for a blob that its parent will take only later.
using Cargo = std::vector<Blob>;
inline Cargo cargo_of(const std::set<Blob>& blobs) { return {blobs.begin(), blobs.end()}; }

// The position of a byte in the cargo. At the end, `index` equals the number of blobs.
struct CargoPlace {
  std::size_t index = 0;
  std::uint64_t offset = 0;
  auto operator<=>(const CargoPlace&) const = default;
};

// Why a node stopped taking bytes from a source.
enum class RelayFault : std::uint8_t {
  None,
  Unreachable,
  Broken,
  WrongBytes,
  BadStart,  // A blob was wrong, but its first part came from elsewhere.
};

// How far a node has come.
struct Receipt {
  CargoPlace next;             // The first byte that it lacks.
  bool wants_checked = false;  // It takes that blob only from a node that has checked it.
  std::uint64_t missing_bytes = 0;
  std::uint64_t received_bytes = 0;  // Includes bytes that failed the hash check.
};

// The blobs that a node lacks, as runs of consecutive indexes. An empty store needs just one run.
nlohmann::json needs_to_json(const std::vector<CargoPlace>& needs);
std::vector<CargoPlace> needs_from_json(const nlohmann::json& runs, std::size_t cargo_size);

void to_json(nlohmann::json& json, const CargoPlace& place);
void from_json(const nlohmann::json& json, CargoPlace& place);
void to_json(nlohmann::json& json, const Receipt& receipt);
void from_json(const nlohmann::json& json, Receipt& receipt);

}  // namespace airgap
