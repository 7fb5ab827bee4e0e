#pragma once

#include "bundler/images/oci.hpp"
#include "bundler/source.hpp"

namespace airgap {

// Images on the head: an OCI layout, a tar of one, or what `docker save` writes.
class LocalImages {
 public:
  // A tar is unpacked into the depot. A folder's files are read where they lie.
  LocalImages(const Job& job, fs::path path);

  struct Entry {
    std::optional<ImageName> name;
    std::string label;  // A layout's own name for it, which may be only a tag.
    Blob top;           // Its index or manifest.
  };
  // The image of this name; with none, all that have a name. Each result has its name.
  // Throws Code::Config.
  std::vector<Entry> select(const std::optional<ImageName>& name, const std::string& written) const;

  // Lets the depot find the blob, if it is here.
  void offer(const Blob& blob) const;

 private:
  void unpack();
  std::optional<Blob> find(const std::string& member) const;
  Blob require(const std::string& member) const;
  std::string read(const Blob& blob, std::uint64_t most_bytes) const;
  void list_layout(const Blob& index);
  void list_classic(const Blob& manifest);
  Error refuse(std::string_view why, std::string remedy) const;

  const Job& job_;
  fs::path path_;
  std::map<std::string, Blob> members_;
  std::vector<Entry> entries_;
};

}  // namespace airgap
