#include "skypilot/catalog.hpp"

#include <fmt/format.h>

#include <array>

namespace airgap {
namespace {

struct KnownGpu {
  const char* name;
  int memory_gb;
};

// For any other name SkyPilot asks the cluster.
constexpr auto kKnownGpus = std::to_array<KnownGpu>(
    {{"A10", 24}, {"A100", 40}, {"A100-80GB", 80}, {"A10G", 24},    {"A30", 24},
     {"A40", 48}, {"H100", 80}, {"H200", 141},     {"K80", 12},     {"L4", 24},
     {"L40", 48}, {"L40S", 48}, {"P100", 16},      {"P4", 8},       {"P40", 24},
     {"T4", 16},  {"V100", 16}, {"V100-32GB", 32}, {"RTX3090", 24}, {"RTX4090", 24}});

}  // namespace

std::map<std::string, std::string> catalog_files(const SkyRelease& release,
                                                 const std::string& cpu_image,
                                                 const std::string& gpu_image) {
  std::string names = "AcceleratorName,Clouds\n";
  std::string memory = "GPU,MemoryGB,Manufacturer\n";
  for (const auto& gpu : kKnownGpus) {
    // List no cloud, or SkyPilot would also match this GPU by a part of its name.
    names += fmt::format("{},[]\n", gpu.name);
    memory += fmt::format("{},{},NVIDIA\n", gpu.name, gpu.memory_gb);
  }
  const std::string folder = release.catalog_version + "/";
  return {{folder + kImageCatalog,
           fmt::format("Tag,Region,OS,OSVersion,ImageId,CreationDate\n{},,,,{},\n{},,,,{},\n",
                       release.cpu_image_tag, cpu_image, release.gpu_image_tag, gpu_image)},
          {folder + "common/accelerators.csv", names},
          {folder + "common/metadata.csv", memory}};
}

DefaultImages default_images_in(const std::string& catalog) {
  constexpr std::size_t kImageColumn = 4;
  const Strings rows = lines_of(catalog);
  return {split(rows.at(1), ',').at(kImageColumn), split(rows.at(2), ',').at(kImageColumn)};
}

std::string merged_image_catalog(const std::string& ours, const std::string& theirs) {
  const Strings our_rows = lines_of(ours);
  const Strings their_rows = lines_of(decode_text(theirs));
  if (their_rows.empty() || their_rows[0] != our_rows.at(0)) return ours;
  Strings tags;
  for (const auto& row : our_rows) tags.push_back(split(row, ',')[0]);
  std::string merged = ours;
  for (const auto& row : their_rows) {
    if (!row.empty() && !has(tags, split(row, ',')[0])) merged += row + "\n";
  }
  return merged;
}

std::string restored_image_catalog(std::string former, const std::string& present) {
  constexpr std::size_t kOurLines = 3;  // The heading, and a row for each tag.
  const Strings known = lines_of(decode_text(former));
  const Strings rows = lines_of(decode_text(present));
  for (std::size_t at = kOurLines; at < rows.size(); ++at) {
    if (rows[at].empty() || has(known, rows[at])) continue;
    if (former.empty()) former = rows[0];
    if (!former.ends_with('\n')) former += '\n';
    former += rows[at] + "\n";
  }
  return former;
}

}  // namespace airgap
