#include "tests/rack/fake_rack.hpp"

#include "agent/store/content.hpp"
#include "settings/paths.hpp"

namespace airgap::test {

class FakeRack::RackConnector : public Connector {
 public:
  explicit RackConnector(std::deque<FakeBlade>& blades) : blades_(blades) {}

  RunningAgent start_agent(const Node& node, AgentSpread& /*spread*/) override {
    return blade_of(node).connect();
  }
  Login log_in_again(const Node& node, Risk /*risk*/) override {
    if (blade_of(node).takes_new_logins) return {};
    throw Error{Code::LoginRefused, "PAM refuses", "see its log"};
  }

 private:
  FakeBlade& blade_of(const Node& node) {
    return *std::ranges::find_if(blades_, [&](const FakeBlade& blade) {
      return node.host == blade.greeting.hostname || node.host == blade.address;
    });
  }

  std::deque<FakeBlade>& blades_;
};

FakeRack::FakeRack(int blade_count) {
  for (int number = 0; number < blade_count; ++number) {
    fleet.nodes.push_back({blades_.emplace_back(number).greeting.hostname});
    fleet.selected.push_back(true);
  }
  fleet.connector = std::make_shared<RackConnector>(blades_);
}

const BundleFile& FakeRack::bundle(const std::string& version) { return pack(version, false); }
const BundleFile& FakeRack::delta(const std::string& version) { return pack(version, true); }

const BundleFile& FakeRack::pack(const std::string& version, bool as_delta) {
  const fs::path path = dir_ / (version + (as_delta ? ".delta" : ".bundle"));
  if (bundles_.contains(path)) return bundles_.at(path);
  const Blob constant = store_.add_bytes(std::string(100000, 'c'));
  const Blob model = store_.add_bytes(version);
  Manifest manifest{.target = {"debian-12", this_arch()},
                    .routes = {{"/files/constant", "text/plain", constant}},
                    .kubernetes = kubernetes,
                    .shared = {{"model", model}}};
  if (auto& cluster = manifest.kubernetes)
    cluster->kubeadm = cluster->kubelet = cluster->kubectl = constant;
  const Baseline base{{"bundle", Digest::of("base")}, {constant}};
  BundleOutput output{dir_.path()};
  REQUIRE(write_bundle(output, manifest, store_, progress, as_delta ? &base : nullptr).empty());
  output.publish(path);
  return bundles_.try_emplace(path, path).first->second;
}

Reports FakeRack::set_up(const BundleFile& with) {
  return set_up_nodes(fleet, {wishes, &with}, progress);
}

Reports FakeRack::roll_back(const RollBack& request) {
  const auto approve = [&](const RollbackPlan& plan) {
    last_plan = plan;
    return plan.silent_hosts.empty();
  };
  return roll_back_nodes(fleet, request, approve, progress);
}

std::string FakeRack::version_on(std::size_t index) {
  const Tree tree = blade(index).tree();
  if (!tree.exists(kMirrorConfigPath)) return {};
  const auto content = Content::installed(tree);
  if (!content) return "no manifest";
  for (const Blob& blob : content->cargo()) {
    const auto stored = content->store().open(blob.digest);
    if (!stored || stored->digest() != blob.digest) return "a missing or wrong blob";
  }
  const std::string model = tree.text(fs::path{kSharedDir} / "model");
  return Digest::of(model) == content->manifest().shared.at(0).blob.digest ? model : "no model";
}

bool FakeRack::has_blobs_in(std::size_t index, const std::string& store_dir) {
  const Tree tree = blade(index).tree();
  const fs::path shares = tree.locate(store_dir) / "shares";
  return tree.exists(store_dir + "/blobs") || (fs::exists(shares) && !fs::is_empty(shares));
}

Strings failed_hosts(const Reports& reports) {
  Strings hosts;
  for (const NodeReport& report : reports) {
    if (report.error) hosts.push_back(report.host);
  }
  return hosts;
}

}  // namespace airgap::test
