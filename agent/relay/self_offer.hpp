#pragma once

#include <thread>

#include "core/socket.hpp"

namespace airgap {

// Until destroyed, sends this program, as the head packed it, to each node that connects. The
// program is not secret, and the head tells each node its hash. Throws when it cannot listen.
class SelfOffer {
 public:
  explicit SelfOffer(const Endpoint& endpoint);
  SelfOffer(const SelfOffer&) = delete;
  SelfOffer& operator=(const SelfOffer&) = delete;
  ~SelfOffer();

 private:
  void serve(const std::stop_token& stop) const;

  std::string packed_;
  Fd listener_;
  std::jthread server_;
};

}  // namespace airgap
