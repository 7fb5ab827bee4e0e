#pragma once

#include "bundler/source.hpp"
#include "skypilot/release.hpp"

namespace airgap {

// Reads the pip source's SkyPilot wheel. Its notes are a SkyRelease.
inline constexpr const char* kReleaseSource = "release";
std::unique_ptr<Source> make_release_source(const Job& job);

// The debs of the baked image, from the blades' suites, and what its pods may install later.
inline constexpr const char* kPodAptSource = "pod-apt";
std::unique_ptr<Source> make_pod_apt_source(const Job& job, WantedList baked, WantedList later);
// The part of that source's section that is in the image.
Section baked_debs(const Section& pod_apt);

// Looks into the images that SkyPilot will run in, and warns of what we cannot supply.
inline constexpr const char* kSurveySource = "pod-images";
std::unique_ptr<Source> make_survey_source(const Job& job, WantedList images);
struct ImageSurvey {
  std::string python, glibc;  // Empty when it has none, or does not tell.
  bool has_pip = true;
};
ImageSurvey survey_of(const Section& surveys, const std::string& image);

// All that SkyPilot's runtime is made from.
struct PodMakings {
  SkyRelease release;
  Section conda, pip;
  std::optional<Section> debs;   // Absent when no image is to be baked.
  std::string image, gpu_image;  // Empty for the baked one.
};

// Bakes the pod image, and shares the runtime's lists and the catalog with pods and the head.
std::unique_ptr<Source> make_pod_image_source(const Job& job, PodMakings makings);

}  // namespace airgap
