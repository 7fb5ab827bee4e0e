#pragma once

#include "agent/proofs/prover.hpp"
#include "tests/settings/fixture.hpp"

namespace airgap::test {

inline constexpr const char* kConfig = "/etc/containerd/config.toml";

// A blade with containerd and a bundle of one image.
struct PodHost : Blade {
  PodHost() {
    write_file(root / "usr/bin/containerd", "");
    facts.active_units = {kContainerdUnit, kKubeletUnit, kMirrorUnit};
    facts.offer = Offer{.images = {"k8s.example/pause:3"},
                        .registries = {"k8s.example"},
                        .sandbox_image = "k8s.example/pause:3"};
  }
  void write(const char* path, std::string_view content) const {
    write_file(facts.tree.locate(path), content);
  }
  // Sets up, and checks that a second run would change nothing.
  void converge() {
    machine.performed.clear();
    set_up();
    CHECK(plan().changes.empty());
  }
  std::string notes() const { return join(plan().notes, "\n"); }
  // The causes of the proofs that fail, going by the files.
  std::string faults() const {
    std::string causes;
    for (const Finding& finding : prove_by_files(facts, wishes).findings) causes += finding.cause;
    return causes;
  }
  long restarts(const char* unit) const {
    return std::ranges::count(machine.performed, std::string{"restart "} + unit);
  }
};

}  // namespace airgap::test
