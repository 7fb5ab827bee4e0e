#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/error.hpp"
#include "core/platform.hpp"
#include "core/text.hpp"
#include "wheelhouse/bundle/carried.hpp"

namespace airgap {

// One item of a list in airgap.yaml.
struct Wanted {
  std::string text;
  Origin origin;
};
using WantedList = std::vector<Wanted>;

// In a pip list that a task gives, "OPTION LABEL[EXTRAS] FOLDER" asks for what a source tree needs.
// The label stands for the tree in the lock.
inline constexpr std::string_view kSourceTreeOption = "--needs-of";

struct KubernetesRequest {
  Wanted version;  // "1.34.3"
  // A ClusterConfiguration in JSON, with only what decides the images.
  std::string cluster_configuration;
  WantedList manifests;  // Paths or URLs.
};

// What the user asks of a bundle.
struct BundleRequest {
  std::filesystem::path base_dir;  // Absolute; relative paths in the lists start here.
  Target target;                   // An empty field gets its default.
  Origin target_origin;
  // Each is a line of sources.list, or the path of a .list or .sources file.
  WantedList apt_sources;
  WantedList pip, conda, apt, files, images, models, datasets, git;
  // Debs that the blades get and that images do not.
  WantedList blade_apt;
  // Debs that one image gets, by its entry in `images`.
  std::map<std::string, WantedList> image_apt;
  bool pip_no_deps = false;
  bool pip_is_optional = false;  // A list with no solution is left out, with a warning.
  std::string pip_as_of;         // A date. Where the index can tell, no wheel is newer.
  std::optional<KubernetesRequest> kubernetes;
  bool runtime = false;  // Blades will build the pip and conda lists into one environment.
  bool mirror_https = false;
  // For a task's pip command: the indexes and wheels of `bundle.pip`, which all commands share.
  // Under mirror_https, what it takes from any other URL is served only at that URL.
  std::optional<Strings> shared_pip_urls;
};

// The lists under `bundle:` in airgap.yaml.
inline constexpr auto kBundleLists =
    std::to_array<std::pair<const char*, WantedList BundleRequest::*>>({
        {"pip", &BundleRequest::pip},
        {"conda", &BundleRequest::conda},
        {"apt", &BundleRequest::apt},
        {"files", &BundleRequest::files},
        {"images", &BundleRequest::images},
        {"models", &BundleRequest::models},
        {"datasets", &BundleRequest::datasets},
        {"git", &BundleRequest::git},
    });

class SigningKey;

struct BundleOptions {
  std::filesystem::path output, lock_file;
  std::filesystem::path cache_dir;
  std::filesystem::path tools_dir;  // Holds uv and micromamba.
  // Earlier bundles to take pinned content from, besides the one at `output`.
  std::vector<std::filesystem::path> reuse;
  bool locked = false;            // Follow the lock exactly, and never write it.
  std::optional<Strings> update;  // The pins to move; an empty list moves all.
  std::filesystem::path since;    // A bundle or a lock. When set, the output is a delta.
  // Where other runs leave their bundles. Drawn on if they are there, and never bundled as files.
  std::vector<std::filesystem::path> usual_outputs;
  // The config, the key and the tasks, which the output must not replace.
  std::vector<std::filesystem::path> inputs;
  std::optional<std::uint64_t> part_bytes;  // When set, the output is split.
  const SigningKey* signing_key = nullptr;
  bool dry_run = false;         // Resolve, and only tell what is left to download.
  bool keep_unchanged = false;  // Leave an output that has this very content.
  CarriedFiles carried;
};

}  // namespace airgap
