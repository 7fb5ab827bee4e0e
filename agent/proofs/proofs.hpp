#pragma once

#include "agent/proofs/prover.hpp"

namespace airgap {

// Checks each setting by asking the program that consumes it. Used by setup, status and doctor.
void prove_settings(Prover& prover, const Login& login);

void prove_limits(Prover& prover, const Login& login);
void prove_proxy(Prover& prover, const Login& login);
void prove_names(Prover& prover);
void prove_pod_resolver(Prover& prover);
void prove_time_source(Prover& prover);
void prove_mirror(Prover& prover, const Login& login);

Variables service_environment();
// As the machine's own programs resolve it, the preferred one first.
Strings addresses_of_name(const std::string& name);

}  // namespace airgap
