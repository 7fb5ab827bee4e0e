#pragma once

#include <deque>

#include "node-setup/setup/rollout.hpp"
#include "tests/rack/fake_blade.hpp"
#include "wheelhouse/store/store.hpp"

namespace airgap::test {

// Whole rollouts, with no root and no SSH. The blades relay to each other over loopback.
class FakeRack {
 public:
  explicit FakeRack(int blade_count = 3);

  FakeBlade& blade(std::size_t index) { return blades_.at(index); }
  // Each has one file that all share, and a model whose text is the version.
  const BundleFile& bundle(const std::string& version);
  const BundleFile& delta(const std::string& version);  // Without the file that all share.

  Reports set_up(const BundleFile& with);
  Reports set_up(const std::string& version) { return set_up(bundle(version)); }
  // As with no terminal: refused while a node is silent.
  Reports roll_back(const RollBack& request = {});

  // The version that a blade's mirror and shared folder both have, with every blob sound. Empty
  // with no mirror; otherwise what is wrong.
  std::string version_on(std::size_t index);
  bool has_blobs_in(std::size_t index, const std::string& store_dir);

  Fleet fleet;
  Wishes wishes{.nofile = 65536};
  std::optional<KubernetesContent> kubernetes;
  RollbackPlan last_plan;
  Progress progress;

 private:
  class RackConnector;
  const BundleFile& pack(const std::string& version, bool as_delta);

  std::deque<FakeBlade> blades_;
  TempDir dir_;
  Store store_{dir_.path()};
  std::map<fs::path, BundleFile> bundles_;
};

Strings failed_hosts(const Reports& reports);

}  // namespace airgap::test
