#pragma once

#include "bundler/depot.hpp"
#include "bundler/paths.hpp"

namespace airgap {

// Gives one source access to the depot and to its upstreams.
class Supply {
 public:
  Supply(std::string task, Depot& depot, const BundleOptions& options, const Paths& paths,
         Progress& progress);

  Access access;
  // Gets the pins that have a note "from" in place of a URL or a path, as far as it can.
  std::function<void(const std::vector<Pin>&)> restore = [](const std::vector<Pin>&) {};

  // Downloads what the depot lacks.
  std::vector<Fetched> fetch(const std::vector<Download>& downloads, int attempts = 5);

  // The same blobs as `fetch` gives. Where the hash is known, the server is asked only for the
  // size.
  std::vector<Fetched> measure(const std::vector<Download>& downloads);

  // Makes sure that the depot has each pin's blob. Throws Code::PinLost for those that are gone.
  void require(const std::vector<Pin>& pins);

  // The pin's checked bytes, fetched again if the copy at hand is damaged.
  OpenBlob open(const Pin& pin);
  std::string read(const Pin& pin);
  void copy_to(const Pin& pin, const fs::path& path);

  // A pin of kind "tool" for the first member of a pinned archive whose path ends in `ending`.
  Pin extract_tool(const Pin& archive, const std::string& ending);

 private:
  void require_whole_files(const std::vector<Pin>& pins);

  Depot& depot_;
  DownloadSettings settings_;
  const Paths& paths_;
  Progress& progress_;
};

}  // namespace airgap
