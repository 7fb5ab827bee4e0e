#include "wheelhouse/relay/receipt.hpp"

#include "core/json.hpp"

namespace airgap {

Json needs_to_json(const std::vector<CargoPlace>& needs) {
  Json runs = Json::array();
  for (std::size_t first = 0, count = 1; first < needs.size(); first += std::exchange(count, 1)) {
    while (first + count < needs.size() &&
           needs[first + count] == CargoPlace{needs[first].index + count, 0})
      ++count;
    runs.push_back({needs[first], count});
  }
  return runs;
}

std::vector<CargoPlace> needs_from_json(const Json& runs, std::size_t cargo_size) {
  std::vector<CargoPlace> needs;
  for (const Json& run : runs) {
    auto place = run.at(0).get<CargoPlace>();
    for (std::size_t left = run.at(1); left > 0; --left) {
      if (place.index >= cargo_size || (!needs.empty() && place.index <= needs.back().index))
        throw std::out_of_range{"a node needs what the cargo does not have"};
      needs.push_back(std::exchange(place, {place.index + 1, 0}));
    }
  }
  return needs;
}

// Arrays are compact, and receipts share the head's link with the cargo.
void to_json(Json& json, const CargoPlace& place) { json = {place.index, place.offset}; }

void from_json(const Json& json, CargoPlace& place) { place = {json.at(0), json.at(1)}; }

void to_json(Json& json, const Receipt& receipt) {
  json = {receipt.next, receipt.wants_checked, receipt.missing_bytes, receipt.received_bytes};
}

void from_json(const Json& json, Receipt& receipt) {
  receipt = {json.at(0).get<CargoPlace>(), json.at(1), json.at(2), json.at(3)};
}

}  // namespace airgap
