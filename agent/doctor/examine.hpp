#pragma once

#include "protocol/doctor.hpp"

namespace airgap {

Examination examine_machine(const Examine& request);

}  // namespace airgap
