#pragma once

#include "core/messages.hpp"

namespace airgap {

// Answers the head's requests until it hangs up or one fails. With a `root`, acts on the system
// that is mounted there instead of the running one.
void run_session(PipeStream& stream, const std::optional<fs::path>& root);

}  // namespace airgap
