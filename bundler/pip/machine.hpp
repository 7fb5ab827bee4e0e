#pragma once

#include "bundler/access.hpp"
#include "bundler/pip/list.hpp"

namespace airgap {

// Reads this machine's pip.conf files and PIP_* variables, which uv does not. The logins, CA bundle
// and proxy that they and uv's own configuration hold go into `access`.
PipIndexes read_pip_configuration(Access& access);

void learn_logins(const PipIndexes& indexes, Access& access);

}  // namespace airgap
