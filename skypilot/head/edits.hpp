#pragma once

#include "skypilot/head/installation.hpp"

namespace airgap {

// A file on the head that is not yet as SkyPilot needs it offline.
struct HeadEdit {
  std::string topic;  // "internet-check", "load-balancer", "start-up" or "catalog".
  fs::path path;
  std::optional<std::string> content;  // Absent to remove the file.
  std::string purpose;
};

// All of these only read. `mirrors` are URLs, of which one must answer.
// Throws Code::Unsupported when SkyPilot's source does not have the line.
std::vector<HeadEdit> internet_check_edits(const SkyInstallation& sky, const Strings& mirrors);
std::vector<HeadEdit> load_balancer_edits(const SkyInstallation& sky);
std::vector<HeadEdit> startup_edits(const SkyInstallation& sky,
                                    const std::map<std::string, std::string>& build_tools);
std::vector<HeadEdit> catalog_edits(const fs::path& catalogs,
                                    const std::map<std::string, std::string>& files);
std::vector<HeadEdit> undoing_edits(const std::optional<SkyInstallation>& sky,
                                    const fs::path& catalogs);

void apply_head_edits(const std::vector<HeadEdit>& edits);

}  // namespace airgap
