#pragma once

#include <optional>

#include "core/progress.hpp"
#include "wheelhouse/bundle/bundle_file.hpp"

namespace airgap {

// A SkyPilot on this machine.
struct SkyInstallation {
  fs::path python;
  fs::path package;  // The folder named "sky".
  fs::path site_packages;
  std::string version;
  Strings lacking;  // Modules that it needs for Kubernetes.

  // Whether `sky setup` installed it, from any bundle.
  bool is_ours() const;
};

// The one that `sky` on PATH runs, or else ~/.local/bin/sky. Does not import it.
std::optional<SkyInstallation> find_skypilot();

// Puts back those of ~/.local/bin that an installation of ours took the place of.
std::vector<fs::path> restore_displaced_programs();

// What a bundle has of SkyPilot.
class BundledSkyPilot {
 public:
  // Throws Code::BundleIncomplete when it has none.
  explicit BundledSkyPilot(const BundleFile& bundle);

  std::string version() const;
  // By their paths below ~/.sky/catalogs.
  std::map<std::string, std::string> catalog() const;
  // Where install() puts it. Another runtime gets another folder.
  fs::path folder() const;

  // Installs it for this user, with a Python of its own, and links ~/.local/bin/sky to it.
  SkyInstallation install(Progress& progress) const;

  // The wheels that pip builds a wheel with, by their file names.
  std::map<std::string, std::string> build_tools() const;

 private:
  const BundleFile& bundle_;
  std::map<std::string, Blob> files_;
};

}  // namespace airgap
