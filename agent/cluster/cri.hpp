#pragma once

#include "core/fd.hpp"
#include "core/text.hpp"

namespace airgap {

// A container runtime's image service, as the kubelet uses it. We avoid `ctr`, which bypasses the
// CRI plugin and all of its settings. On failure, each call throws Code::ServiceFailed with the
// runtime's error message.
class CriImages {
 public:
  explicit CriImages(fs::path socket) : socket_(std::move(socket)) {}

  Strings list() const;                              // Each tag and digest that it has.
  std::string pull(const std::string& image) const;  // Returns the image's id.
  void remove(const std::string& image) const;

 private:
  std::string call(const char* method, const std::string& request) const;

  fs::path socket_;
};

}  // namespace airgap
