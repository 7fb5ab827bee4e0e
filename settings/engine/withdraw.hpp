#pragma once

#include "settings/engine/draft.hpp"

namespace airgap {

// For a setting that is turned off: takes back the files and blocks that any setup in the journal
// wrote for it, and has their programs read them again. The operator's own lines stay.
void withdraw_setting(const std::string& name, const Facts& facts, Draft& draft);

}  // namespace airgap
