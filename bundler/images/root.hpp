#pragma once

#include <map>

#include "bundler/archive.hpp"
#include "core/text.hpp"

namespace airgap {

// Some files of an image, as a container sees them. They stay in memory, so no name or link in a
// layer ever reaches the head's file system.
class ImageRoot {
 public:
  enum class Keep : std::uint8_t { Nothing, Name, Content };
  // Paths have no leading slash.
  using Filter = Keep (*)(const std::string& path, std::uint64_t size_bytes);

  // The wanted files of one layer, and what it removes.
  ImageRoot(const OpenBlob& layer, std::string_view subject, Filter wanted);
  ImageRoot() = default;

  void lay_over(const ImageRoot& upper);

  // Follows links. A leading slash makes no difference.
  std::optional<std::string> read(const std::string& path) const;
  // Where the links from this path end; absent when no file is there.
  std::optional<std::string> locate(const std::string& path) const;
  // The paths of the files right in the folder, sorted.
  Strings list(const std::string& folder) const;

 private:
  struct File {
    std::string bytes;
    std::string link;
  };
  std::map<std::string, File> files_;
  Strings removed_;  // A final slash means only what is below.
};

}  // namespace airgap
