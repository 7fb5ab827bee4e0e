#pragma once

#include "bundler/source.hpp"

namespace airgap {

// What the environments of one run share.
struct Workshop {
  const BundleOptions& options;
  fs::path scratch;
  Depot& depot;
  Progress& progress;
};

Error cannot_replace(const fs::path& output);

// Resolves one environment, from its request to its part of the lock.
class Resolution {
 public:
  // `old` is its part of the old lock, if it has one, and must outlive it. Reads the user's input,
  // and no upstream.
  Resolution(Environment environment, const Workshop& workshop, const LockedEnvironment* old,
             std::function<Manifest()> earlier_content);
  Resolution(const Resolution&) = delete;
  Resolution& operator=(const Resolution&) = delete;

  const std::string& name() const { return environment_.name; }
  const BundleRequest& request() const { return environment_.request; }
  const Sources& sources() const { return sources_; }
  const LockedEnvironment& answer() const { return answer_; }

  // Why the old lock no longer answers the request; empty when it does. A local file of the right
  // size may pass unread, so changed_files() has the last word.
  Strings differences() const;
  // The old lock's local files that have other content now.
  Strings changed_files() const;
  void resolve();
  // For a delta, passes over what `since` has and publishing does not read.
  void download(const Baseline* since = nullptr);
  // Fetches anew those of its blobs that were found damaged. `faulty` is sorted.
  void repair(const std::vector<Blob>& faulty);

 private:
  Environment environment_;
  const LockedEnvironment& old_;
  LockedEnvironment answer_;
  Paths paths_;
  TempDir scratch_;
  Job job_;
  Sources sources_;
};

}  // namespace airgap
