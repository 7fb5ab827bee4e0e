#pragma once

#include "core/text.hpp"

namespace airgap {

// The full names of the images that the containers in a file of Kubernetes objects run, whatever
// kinds of object hold them. Throws Code::Config, naming `file` and the line.
Strings images_in_manifest(const std::string& text, const std::string& file);

}  // namespace airgap
