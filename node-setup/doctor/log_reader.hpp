#pragma once

#include <string>
#include <vector>

namespace airgap {

struct LogCause {
  std::string fault;  // Stable, like an error's code.
  bool fatal = false;
  int line = 0;  // Where its first sign starts.
  std::string cause, remedy;
};

// The known causes that a pasted provisioning log shows, the fatal ones first.
std::vector<LogCause> causes_in_log(std::string_view log);

}  // namespace airgap
