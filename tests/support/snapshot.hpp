#pragma once

#include <map>
#include <string>

#include "core/fd.hpp"

namespace airgap::test {

// Every path below `root` with its type, mode, owner and content, less a machine's state folder.
std::map<std::string, std::string> snapshot_of(const fs::path& root);

// The files of a small Debian system, with the oddities that real ones have.
void make_system(const fs::path& root);

}  // namespace airgap::test
