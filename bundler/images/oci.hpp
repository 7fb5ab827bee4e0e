#pragma once

#include <map>
#include <vector>

#include "core/platform.hpp"
#include "core/text.hpp"
#include "wheelhouse/store/image_name.hpp"

namespace airgap {

// An entry of an index.
struct OciEntry {
  Blob blob;
  std::string platform;  // "linux/arm64"; empty when it names none.
  std::map<std::string, std::string> annotations;
};

// An index or an image's manifest, in OCI's format or Docker's.
struct OciDocument {
  std::string media_type;
  std::vector<OciEntry> entries;  // Of an index.
  std::optional<Blob> config;     // Absent in an index.
  std::vector<Blob> layers;       // Lowest first.

  // Throws Code::Unsupported. `subject` names the image.
  static OciDocument parse(std::string_view text, std::string_view subject);
};

// Both leave out the variant that every machine of the architecture has, such as arm64's v8.
std::string oci_platform(const Target& target);
std::string platform_in_config(std::string_view config);

struct OciLayer {
  Blob blob;
  std::string first_bytes;  // They show how it is compressed.
};
// For an image that came without a manifest. Equal input gives equal bytes.
std::string write_oci_manifest(const Blob& config, const std::vector<OciLayer>& layers);

}  // namespace airgap
