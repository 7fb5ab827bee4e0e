#pragma once

#include "core/fd.hpp"

namespace airgap {

// Whether a file or folder is one that holds keys or logins, by its name or its text. A mirror
// serves its files to the whole LAN.
bool may_hold_secrets(const fs::path& path);

}  // namespace airgap
