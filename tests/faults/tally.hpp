#pragma once

#include <fmt/format.h>

namespace airgap::test {

// tests/lab/faults.sh adds these lines up.
inline void tally(std::size_t count, const char* what) { fmt::print("tried {} {}\n", count, what); }

}  // namespace airgap::test
