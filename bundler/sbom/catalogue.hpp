#pragma once

#include "wheelhouse/bundle/bundle_file.hpp"

namespace airgap {

// What a bundle's packages say about themselves, read from its own indexes and files.
class PackageCatalogue {
 public:
  explicit PackageCatalogue(const BundleFile& bundle);

  struct Entry {
    std::string type = "file";  // As CycloneDX has them.
    std::string purl;
    Strings licences;  // In the package's own words.
  };
  Entry entry_for(const Artifact& artifact) const;

 private:
  Entry wheel(const Artifact& artifact) const;
  Entry conda_package(const Artifact& artifact) const;
  Entry deb(const Artifact& artifact) const;
  Entry image(const Artifact& artifact) const;
  Entry model(const Artifact& artifact) const;

  std::string text_at(const std::string& path) const;
  std::string path_of(const Artifact& artifact, std::string_view prefix) const;

  const BundleFile& bundle_;
  std::map<std::string_view, Blob> by_path_;
  std::multimap<Blob, std::string_view> paths_;
};

}  // namespace airgap
