#pragma once

#include "bundler/images/oci.hpp"
#include "bundler/source.hpp"

namespace airgap {

// An image is a pin of kind "image" for what its name leads to, and parts: a pin for each manifest
// below that, for its config and for each layer. Images share parts. Each pin's note "from" says
// where to get it again: docker://NAME@DIGEST, or the path of a layout or an archive.
inline constexpr std::string_view kFromRegistry = "docker://";

ImageName name_in(const Pin& image);

// Pins the image that starts at `top`, for the target's platform. `path` is empty for a registry.
// `obtain` puts a manifest or a config into the depot; it is told which manifest that is, or is of.
using ObtainPart = std::function<void(const Blob& part, const Digest& manifest)>;
std::vector<Pin> pin_image(const Job& job, const ImageName& name, const Blob& top,
                           const std::string& path, const ObtainPart& obtain);

// The pin of the images' section that has this content. Throws Code::LockInvalid.
const Pin& part_in(const Section& images, const Digest& digest);
// The image's own pin and the manifests below it. The last is the target's.
std::vector<Pin> manifests_of(const Pin& image, const Section& images);

// Lowest first.
std::vector<Pin> layers_of(const Pin& image, const Section& images, Supply& supply);

// Whether a pod that names `written` gets this image.
bool answers_to(const Pin& image, const std::string& written);

// Adds the section's images, and their routes.
void publish_images(const Section& section, Supply& supply, Manifest& manifest);

// Fetches the pins from where their notes say, as far as they are still there.
void restore_images(const Job& job, const std::vector<Pin>& pins);

}  // namespace airgap
