#pragma once

#include <chrono>

#include "settings/reports.hpp"
#include "settings/wishes.hpp"

namespace airgap {

struct Examination {
  Proofs proofs;
  std::string sandbox_image;  // Every node has it, so the probe pod runs in it.
};

// The checks of `doctor` at the layers below a pod.
Examination examine_machine(const Wishes& wishes, const Login& login,
                            std::chrono::milliseconds clock_skew);

}  // namespace airgap
