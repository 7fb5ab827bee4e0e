#pragma once

#include "protocol/doctor.hpp"

namespace airgap {

// The program of doctor's probe pod. It answers the other probe pods, and carries out an order
// that has its token. Runs until a signal ends it.
void run_probe_pod(const std::string& token);

// On the pod's own node: sends it the order, and returns what it found.
Findings order_probe_pod(const std::string& pod_address, const ProbeOrder& order);

}  // namespace airgap
