#pragma once

#include <functional>
#include <memory>

#include "bundler/lock.hpp"
#include "bundler/request.hpp"

namespace airgap {

class Source;
struct Job;
using Sources = std::vector<std::unique_ptr<Source>>;

// The one that every bundle has. It alone says what is installed on a blade.
inline constexpr const char* kBladesEnvironment = "blades";

// A part of a bundle that is resolved apart, for a target of its own. The mirror serves the
// packages of all environments from one index.
struct Environment {
  std::string name;  // In the lock.
  BundleRequest request;
  std::function<Sources(const Job&)> sources;  // Absent for all that there are.
};

using Answers = std::map<std::string, LockedEnvironment>;
// The environments that can be told from the answers so far, without the network.
using Round = std::function<std::vector<Environment>(const Answers&)>;

}  // namespace airgap
