#pragma once

namespace airgap {

// Turns the first SIGINT, SIGTERM or SIGHUP into a flag that long loops poll, so that temporary
// files are removed on the way out. A second one ends the process at once. Ignores SIGPIPE.
void catch_interrupts();

bool interrupted();
void throw_if_interrupted();

}  // namespace airgap
