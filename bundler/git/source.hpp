#pragma once

#include "bundler/environment.hpp"

namespace airgap {

// The files of an entry of `bundle.git`, at the commit that the lock pins or is about to.
struct GitCheckout {
  std::filesystem::path folder;  // Empty when that commit is not known yet.
  std::string label;             // "HOST/PATH@COMMIT"
};
using CheckOut = std::function<GitCheckout(const Wanted& entry)>;
// Gives more entries, and may read repositories to find them. Its last call sees every checkout.
using FindRepositories = std::function<WantedList(const CheckOut&)>;

// Repositories have an environment of their own, as they can decide what the others need.
Environment git_environment(const BundleRequest& blades, FindRepositories find_more = {});

}  // namespace airgap
