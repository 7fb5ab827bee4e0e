#pragma once

#include <cstdint>

#include "settings/engine/tree.hpp"

namespace airgap {

// A setup that could lock the operator out stays pending in the journal until the head has logged
// in afresh. Its own agent undoes it when that word does not come. The guard is for an agent that
// is killed, and the unit at boot for a machine that loses power.

// Starts the guard as a transient service, which no end of a login reaches. The caller holds the
// machine's lock.
void start_guard(std::uint64_t run);

// Waits for the lock, and undoes that run if it is still pending.
void run_guard(std::uint64_t run);

// Installs a unit that undoes what is pending at the next boot. It is on disk when this returns.
void arm_undo_at_boot();
// Removes that unit, unless a setup is still pending.
void disarm_undo_at_boot(const Tree& tree);
void run_undo_at_boot();

}  // namespace airgap
