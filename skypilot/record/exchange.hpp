#pragma once

#include <cstdint>
#include <string>

namespace airgap {

// load_dataset asks this neighbour of the hub for a summary, and works without one.
inline constexpr const char* kDatasetViewer = "://datasets-server.";

// One request of a task that is being recorded, and how it ended.
struct Exchange {
  enum class Fault : std::uint8_t { None, Unreachable, WrongCertificate, PrivateAddress };

  int line = 0;
  std::string method = "GET";
  std::string url;  // As the client asked: a whole URL, or a path of the mirror's.
  std::string agent;
  long status = 0;
  std::string redirect;  // A whole URL.
  Fault fault = Fault::None;
  std::string reason;  // Of the fault.
};

}  // namespace airgap
