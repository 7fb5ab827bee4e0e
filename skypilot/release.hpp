#pragma once

#include "bundler/lock.hpp"
#include "wheelhouse/store/blob_source.hpp"

namespace airgap {

// What one release of SkyPilot fetches in a pod, as its own source says.
struct SkyRelease {
  std::string version;
  std::string python;  // "3.10"
  // Two days after its wheel was built, "2025-05-22"; empty when the wheel has no true date.
  std::string as_of;
  Strings pip, debs;
  std::string catalog_version;  // "v7"
  std::string cpu_image_tag, gpu_image_tag;

  // Throws Code::Unsupported, naming the file, when a fact is not where it has been so far.
  static SkyRelease read(const OpenBlob& wheel, const std::string& version);

  static SkyRelease from(const Notes& notes);
  Notes notes() const;
};

}  // namespace airgap
