#pragma once

#include <cstdint>

#include "settings/engine/tree.hpp"

namespace airgap {

// A setup that could lock the operator out stays pending in the journal until the head has logged
// in again. Without that confirmation, the agent undoes the setup. If the agent is killed, the
// guard service undoes it; if the machine loses power, a unit does so at the next boot.

// Starts the guard as a transient service, so that it survives a logout. The caller holds the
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
