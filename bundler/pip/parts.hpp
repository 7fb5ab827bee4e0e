#pragma once

#include "bundler/pip/uv.hpp"

namespace airgap {

// uv keeps a file open, and about 60 kB, for each requirement of a list at once. So a long list of
// exact pins goes to `resolve` in parts, each with the whole list as its constraints.
// Absent for any other list, and when the parts disagree on a package that the list leaves open.
std::optional<std::vector<PythonPackage>> resolve_in_parts(
    const PipList& list, const std::function<std::vector<PythonPackage>(const PipList&)>& resolve);

}  // namespace airgap
