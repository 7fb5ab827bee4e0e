#pragma once

#include "core/messages.hpp"

namespace airgap {

// A program at the far end of a stream.
class RemoteProgram : public Stream {
 public:
  // The end of what it wrote to standard error.
  virtual std::string complaint() = 0;
  // Call when the program hangs, so that nothing waits for it to exit.
  virtual void abandon() {}
  // The clock that measures its silence.
  virtual std::chrono::steady_clock::time_point now() const {
    return std::chrono::steady_clock::now();
  }
};

}  // namespace airgap
