#pragma once

#include "settings/engine/apply.hpp"

namespace airgap {

// Undoes the last setup, or one that was cut short.
Undone undo_setup(const Tree& tree, Machine& machine, OnEdited on_edited);

// For a running system. An sshd that has started since the setup would go on handing the raised
// limit to each login, so it is restarted. Open sessions survive that.
void renew_sshd_after(Undone& undone);

}  // namespace airgap
