#pragma once

#include "agent/setup/certificates.hpp"
#include "settings/engine/apply.hpp"
#include "settings/plan.hpp"
#include "tests/support/snapshot.hpp"
#include "tests/support/support.hpp"

namespace airgap::test {

// Keeps the facts in step with what is done to it.
struct FakeMachine : Machine {
  explicit FakeMachine(Facts& known) : facts(known) {}

  void set_kernel_value(const std::string& key, std::uint64_t value) override {
    facts.kernel[key] = value;
  }
  void perform(const Action& action) override {
    performed.push_back(summary_of({"", ActionChange{action}}));
    if (action.verb == Verb::StartMirror) facts.active_units.insert(kMirrorUnit);
    if (action.verb == Verb::Restart) facts.active_units.insert(action.arguments.at(0));
    if (action.verb == Verb::Stop) facts.active_units.erase(action.arguments.at(0));
    if (action.verb == Verb::IssueCertificate || action.verb == Verb::RemoveCertificate)
      change_certificate(action, facts.tree);
    if (action.verb == Verb::InstallDebs) facts.debs_to_install.clear();
  }

  Facts& facts;
  Strings performed;
};

// A running blade with real files in a temporary folder.
struct Blade {
  Blade() { make_system(root.path()); }

  void wish_for_everything() {
    wishes = {
        .nofile = 2000000,
        .proxy = "http://me:p%40ss@10.0.0.1:3128",
        .no_proxy = {".corp.example"},
        .dns = {"10.0.0.1"},
        .ntp = {"10.0.0.1"},
        .hosts = true,
        .fuse = true,
        .head = "10.0.0.1",
        .cluster_ranges = {"10.244.0.0/16"},
        .peers = {{"10.0.0.11", {"blade1"}, "192.0.2.11"}, {"10.0.0.12", {"blade2"}, "blade2"}},
        .address = "10.0.0.11"};
    facts.offer = Offer{
        .generation = "abc",
        .agent = "/agent",
        .python_index = true,
        .conda_channels = {{"forge", "https://conda.example/forge"}},
        .apt_architecture = "amd64",
        .apt_suites = {{"/apt/deb.example/debian", "stable", {"main"}, "/store/0123456789abcdef"}},
        .apt_hosts = {"deb.example"},
        .share_id = "empty"};
  }
  Plan plan() const { return make_plan(facts, wishes); }
  void set_up() { apply_changes(plan().changes, Journal{facts.tree}, machine); }
  Undone undo(OnEdited on_edited = OnEdited::Refuse) {
    return roll_back(Journal{facts.tree}, machine, on_edited);
  }
  std::string text(const char* path) const { return facts.tree.text(path); }
  auto snapshot() const { return snapshot_of(root.path()); }

  TempDir root;
  Facts facts{.tree = Tree{root.path()}, .live = true};
  Wishes wishes;
  FakeMachine machine{facts};
};

}  // namespace airgap::test
