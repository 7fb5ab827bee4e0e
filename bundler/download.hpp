#pragma once

#include <chrono>

#include "bundler/access.hpp"
#include "core/error.hpp"
#include "core/progress.hpp"
#include "wheelhouse/store/store.hpp"

namespace airgap {

struct Download {
  std::string url;  // Public.
  std::optional<Digest> digest;
  std::optional<std::uint64_t> size_bytes;
  Strings headers;  // "NAME: VALUE". They follow a redirect to any host.
};

struct Fetched {
  std::optional<Blob> blob;
  std::optional<Error> error;  // Code::DownloadFailed or Code::HashMismatch.
  bool absent = false;         // The server says that it has no such file.
  std::uint64_t received_bytes = 0;
  long status = 0;  // Of the last reply, as are the headers, whose names are in lower case.
  std::map<std::string, std::string> headers;

  std::string header(const std::string& name) const;
  // The blob, or else throws the error.
  Blob value() const;
};

struct DownloadSettings {
  fs::path cache_dir;
  std::string task;  // For progress events.
  int attempts = 5;  // In a row that gain nothing.
  std::chrono::milliseconds first_pause{500};
};

// Fetches into the cache's store, several at a time, with one result for each download. What was
// received is kept across attempts and runs. A file that is absent or has the wrong hash does not
// stop the others; a server that cannot be reached does, and they all get its error.
std::vector<Fetched> download_all(const std::vector<Download>& downloads, const Access& access,
                                  const DownloadSettings& settings, Progress& progress);

}  // namespace airgap
