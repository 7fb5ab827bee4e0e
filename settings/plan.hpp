#pragma once

#include "settings/engine/change.hpp"
#include "settings/facts.hpp"
#include "settings/wishes.hpp"

namespace airgap {

// What must change for the machine to match the wishes. Throws for a wish that cannot be met.
Plan make_plan(const Facts& facts, const Wishes& wishes);

}  // namespace airgap
