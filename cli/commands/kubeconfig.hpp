#pragma once

#include <string>

#include "core/fd.hpp"

namespace airgap {

// Writes FOLDER/sky-airgap.conf. FOLDER/config becomes a symlink to it, unless it is there already.
// Returns whether kubectl finds the cluster by itself.
bool install_kubeconfig(const fs::path& folder, const std::string& text);
void remove_kubeconfig(const fs::path& folder);

inline constexpr const char* kKubeconfigName = "sky-airgap.conf";

}  // namespace airgap
