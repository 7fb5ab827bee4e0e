#pragma once

#include "bundler/pip/uv.hpp"

namespace airgap {

using PipResolver = std::function<std::vector<PythonPackage>(const PipList&)>;

// uv keeps a file open and about 60 kB for each requirement of a list at once, and 4 kB for each
// constraint. So a long list of exact pins goes to `resolve` in parts, which all obey its pins.
// Absent for any other list, and when the parts disagree on a package that the list leaves open.
std::optional<std::vector<PythonPackage>> resolve_in_parts(const PipList& list,
                                                           const PipResolver& resolve);

}  // namespace airgap
