#include "wheelhouse/relay/receipt.hpp"

#include "core/json.hpp"

namespace airgap {

// As arrays, since these share the head's link with the cargo.
void to_json(Json& json, const CargoPlace& place) { json = {place.index, place.offset}; }

void from_json(const Json& json, CargoPlace& place) { place = {json.at(0), json.at(1)}; }

void to_json(Json& json, const Receipt& receipt) {
  json = {receipt.next, receipt.wants_checked, receipt.missing_bytes, receipt.received_bytes};
}

void from_json(const Json& json, Receipt& receipt) {
  receipt = {json.at(0).get<CargoPlace>(), json.at(1), json.at(2), json.at(3)};
}

}  // namespace airgap
