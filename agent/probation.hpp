#pragma once

#include <cstdint>

namespace airgap {

// A setup that could lock the operator out stays pending in the journal until the head has logged
// in afresh. Its own agent undoes it when that word does not come. The guard is for an agent that
// is killed.

// Starts the guard as a transient service, which no end of a login reaches. The caller holds the
// machine's lock.
void start_guard(std::uint64_t run);

// Waits for the lock, and undoes that run if it is still pending.
void run_guard(std::uint64_t run);

}  // namespace airgap
