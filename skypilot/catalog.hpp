#pragma once

#include "skypilot/release.hpp"

namespace airgap {

// In a version's folder of the catalog.
inline constexpr const char* kImageCatalog = "kubernetes/images.csv";

// The files that SkyPilot would download on first use, by their paths below ~/.sky/catalogs.
std::map<std::string, std::string> catalog_files(const SkyRelease& release,
                                                 const std::string& cpu_image,
                                                 const std::string& gpu_image);

// Our images.csv, and those rows of the user's that are for other tags.
std::string merged_image_catalog(const std::string& ours, const std::string& theirs);

// The former images.csv, and the rows that the user has added to ours since.
std::string restored_image_catalog(std::string former, const std::string& present);

struct DefaultImages {
  std::string cpu, gpu;
};
// From the image catalog of `catalog_files`.
DefaultImages default_images_in(const std::string& catalog);

}  // namespace airgap
