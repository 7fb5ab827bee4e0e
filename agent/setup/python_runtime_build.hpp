#pragma once

#include "agent/store/content.hpp"

namespace airgap {

// Builds the bundle's runtime at `prefix`, with the bundled micromamba and uv, from the mirror.
void build_python_runtime(const Content& content, const std::string& mirror, const fs::path& prefix,
                          const std::function<void()>& on_progress);

// Also removes what a build that was cut short left beside it.
void remove_python_runtime(const fs::path& prefix);

// An estimate, on the high side, of the disk space that the build takes.
std::uint64_t python_runtime_size_bytes(const Content& content);

}  // namespace airgap
