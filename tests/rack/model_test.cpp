#include <catch2/generators/catch_generators_all.hpp>
#include <random>

#include "settings/paths.hpp"
#include "settings/settings.hpp"
#include "tests/rack/fake_rack.hpp"

namespace airgap::test {
namespace {

const Strings kStoreDirs{kStateDir, "/var/lib/sky-airgap-second"};

struct Wanted {
  std::string version, store_dir;
  std::uint64_t nofile = 0;
  bool operator==(const Wanted&) const = default;
};

// What a node must hold: a stack of setups, and the content of the last two bundles.
struct ModelNode {
  std::set<std::string> last_two() const {
    std::set<std::string> versions;
    for (auto setup = setups.rbegin(); setup != setups.rend() && versions.size() < 2; ++setup)
      versions.insert(setup->second.version);
    return versions;
  }
  int last_run() const { return setups.empty() ? 0 : setups.back().first; }
  Wanted now() const { return setups.empty() ? Wanted{} : setups.back().second; }

  void set_up(int run, const Wanted& wanted) {
    if (now() == wanted) return;
    setups.emplace_back(run, wanted);
    stored = last_two();
    store_dir = wanted.store_dir;
  }
  // False when that is refused.
  bool roll_back() {
    if (setups.size() > 1 && !stored.contains(setups[setups.size() - 2].second.version))
      return false;
    setups.pop_back();
    if (setups.empty() || now().store_dir == store_dir) return true;
    store_dir = now().store_dir;
    std::erase_if(stored, [&](const auto& version) { return !last_two().contains(version); });
    return true;
  }

  std::vector<std::pair<int, Wanted>> setups;  // Each with its run.
  std::set<std::string> stored;
  std::string store_dir;
  bool is_on = true;
};

class ModelledRack {
 public:
  explicit ModelledRack(unsigned seed) : random_(seed) {}

  void take_a_step() {
    const std::size_t choice = pick(10);
    if (choice < 5) return set_up(choice < 2);
    if (choice < 8) return roll_back();
    const std::size_t index = pick(nodes_.size());
    const bool all_on = std::ranges::all_of(nodes_, &ModelNode::is_on);
    for (std::size_t i = 0; i < nodes_.size(); ++i)
      rack_.blade(i).is_on = nodes_[i].is_on = !all_on || i != index;
    story += all_on ? "switch off " + std::to_string(index) + "\n" : "switch on\n";
  }

  void check() {
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      CAPTURE(i);
      const Wanted wanted = nodes_[i].now();
      REQUIRE(rack_.version_on(i) == wanted.version);
      if (nodes_[i].setups.empty()) {
        REQUIRE(rack_.blade(i).snapshot() == original_);
      } else {
        REQUIRE_THAT(rack_.blade(i).tree().text(kLimitsDropIn),
                     ContainsSubstring(std::to_string(wanted.nofile)));
      }
      for (const auto& store : kStoreDirs)
        REQUIRE(rack_.has_blobs_in(i, store) == (store == nodes_[i].store_dir));
    }
  }

  std::string story;

 private:
  std::size_t pick(std::size_t count) { return random_() % count; }

  Strings hosts_that_are_off() const {
    Strings hosts;
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      if (!nodes_[i].is_on) hosts.push_back(rack_.fleet.nodes[i].host);
    }
    return hosts;
  }

  void set_up(bool as_delta) {
    const Wanted wanted{std::string(1, "ABCD"[pick(4)]), kStoreDirs[pick(5) / 4], 4096U << pick(2)};
    story += (as_delta ? "delta " : "setup ") + wanted.version + " in " + wanted.store_dir + "\n";
    INFO(story);
    rack_.wishes = {.nofile = wanted.nofile, .store_dir = wanted.store_dir};
    const BundleFile& bundle =
        as_delta ? rack_.delta(wanted.version) : rack_.bundle(wanted.version);
    const auto can_lend = [&](const ModelNode& node) {
      return node.is_on && node.store_dir == wanted.store_dir;
    };
    if (as_delta && std::ranges::none_of(nodes_, can_lend)) {
      REQUIRE(error_from([&] { rack_.set_up(bundle); }).code == Code::BundleIncomplete);
      return;
    }
    REQUIRE(failed_hosts(rack_.set_up(bundle)) == hosts_that_are_off());
    ++run_;
    for (ModelNode& node : nodes_) {
      if (node.is_on) node.set_up(run_, wanted);
    }
  }

  void roll_back() {
    story += "rollback\n";
    INFO(story);
    const Strings failed = failed_hosts(rack_.roll_back());
    if (!hosts_that_are_off().empty()) return;
    const int run = std::ranges::max(nodes_, {}, &ModelNode::last_run).last_run();
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      const bool refuses = run != 0 && nodes_[i].last_run() == run && !nodes_[i].roll_back();
      REQUIRE(has(failed, rack_.fleet.nodes[i].host) == refuses);
    }
  }

  std::mt19937 random_;
  FakeRack rack_{3};
  std::vector<ModelNode> nodes_{3};
  std::map<std::string, std::string> original_ = rack_.blade(0).snapshot();
  int run_ = 0;
};

}  // namespace

// RACK_SEEDS=500 searches further.
TEST_CASE("model: setups, deltas, rollbacks and outages leave each node as the model says") {
  static const auto seeds =
      static_cast<unsigned>(parse_number(environment_value("RACK_SEEDS").value_or("")).value_or(8));
  const unsigned seed = GENERATE(range(0U, seeds));
  CAPTURE(seed);
  ModelledRack rack{seed};
  for (int step = 0; step < 25; ++step) {
    rack.take_a_step();
    INFO(rack.story);
    rack.check();
  }
}

}  // namespace airgap::test
