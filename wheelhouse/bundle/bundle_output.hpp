#pragma once

#include <list>

#include "core/files.hpp"
#include "wheelhouse/bundle/parts.hpp"

namespace airgap {

// A bundle on its way to disk, as one file or in parts. Nothing of it stays unless it is published.
class BundleOutput {
 public:
  explicit BundleOutput(fs::path folder, std::optional<std::uint64_t> part_bytes = {});

  void write(std::string_view bytes);
  // Also removes the parts of the bundle that it replaces.
  void publish(const fs::path& target);

 private:
  void end_part();
  void start_writeback();

  fs::path folder_;
  std::optional<std::uint64_t> part_bytes_;
  std::list<TempFile> files_;
  std::optional<Hasher> hasher_;
  PartList list_;
  std::uint64_t written_bytes_ = 0, flushing_bytes_ = 0;  // Of the last file.
};

}  // namespace airgap
