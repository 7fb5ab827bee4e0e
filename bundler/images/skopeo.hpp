#pragma once

#include "bundler/images/oci.hpp"
#include "bundler/source.hpp"

namespace airgap {

// skopeo reaches the registries, with the user's logins and registries.conf. All of these throw
// Code::ToolMissing and Code::DownloadFailed, and leave what they fetch in the depot.

// The index or manifest that the name leads to now, byte for byte. Absent when the registry says
// that it has none.
std::optional<Blob> pull_manifest(const Job& job, const ImageName& name);

// For both, `name` has the digest of one platform's manifest.
void pull_config(const Job& job, const ImageName& name);
// Fetches only those of the config and the layers that the depot lacks.
void pull_layers(const Job& job, const ImageName& name, const OciDocument& manifest);

}  // namespace airgap
