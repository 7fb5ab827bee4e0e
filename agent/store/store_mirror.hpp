#pragma once

#include "settings/clients/mirror_service.hpp"
#include "wheelhouse/mirror/mirror.hpp"

namespace airgap {

// The mirror of a node's store. It switches bundles without interrupting any request.
class StoreMirror {
 public:
  explicit StoreMirror(std::function<void(const Miss&)> on_miss) : on_miss_(std::move(on_miss)) {}

  // A client may have just read the old bundle's index. So the packages that only the old bundle
  // has can still be fetched, until the next call. From one thread; a failure changes nothing.
  void load(const MirrorConfig& config);

  HttpReply answer(const HttpRequest& request) const;  // From any thread, once it is loaded.

 private:
  struct Loaded;
  std::shared_ptr<const Loaded> loaded() const;

  std::function<void(const Miss&)> on_miss_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Loaded> loaded_;
};

}  // namespace airgap
