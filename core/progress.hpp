#pragma once

#include <cstdint>
#include <string_view>

namespace airgap {

// Long work reports events; only cli/ draws them. Any thread may call. This base class is silent.
class Progress {
 public:
  virtual ~Progress() = default;

  // `task` ("pip", "blade-07") begins a step. With a total, the step gets a bar.
  virtual void step(std::string_view /*task*/, std::string_view /*doing*/,
                    std::uint64_t /*total_bytes*/) {}
  virtual void advance(std::string_view /*task*/, std::uint64_t /*more_bytes*/) {}
  virtual void finish(std::string_view /*task*/) {}
  virtual void warn(std::string_view /*message*/) {}
};

}  // namespace airgap
