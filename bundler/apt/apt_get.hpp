#pragma once

#include "bundler/apt/machine.hpp"
#include "bundler/apt/suite.hpp"
#include "core/process.hpp"

namespace airgap {

// The system to resolve for. A blade is taken to have nothing installed.
struct AptState {
  std::string status;       // dpkg's.
  std::string preferences;  // apt's pins.
};

// apt as a resolver. It reads local copies of the pinned indexes and never the network, so what it
// verifies and resolves from is exactly what the bundle carries.
class AptGet {
 public:
  // Has apt read the suites and check their signatures.
  AptGet(const Job& job, Supply& supply, const MachineApt& machine,
         const std::vector<PinnedSuite>& suites, const AptState& state = {});

  // apt's error message, if it refused the suite with this index.
  std::optional<std::string> refusal_of(std::size_t suite) const;

  struct Deb {
    std::size_t suite;
    std::string path;  // Below the repository's root.
  };
  enum class Recommends : std::uint8_t { No, Yes };
  // All that the packages need. Throws Code::Unsolvable.
  std::vector<Deb> closure(const WantedList& packages,
                           Recommends recommends = Recommends::No) const;

 private:
  Outcome run_apt(const Strings& arguments) const;
  std::string uri_of(std::size_t suite) const;
  std::string stage(std::size_t index, Supply& supply) const;

  const std::vector<PinnedSuite>& suites_;
  TempDir root_;
  std::string complaints_, accepted_;
};

}  // namespace airgap
