#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/process.hpp"

namespace airgap {

inline constexpr const char* kAcceleratorLabel = "skypilot.co/accelerator";

struct KubernetesNode {
  std::string name, version;
  Strings addresses, pod_ranges;    // One for each address family.
  double cpus = 0, memory_gib = 0;  // Allocatable.
  bool takes_pods = true;           // Neither cordoned nor tainted.
  bool ready = false, control_plane = false, has_control_plane_taint = false;
  std::string accelerator;
  std::uint64_t accelerator_count = 0;  // Allocatable.
  std::string address, pod_subnet;      // Of the node's first family.
};
std::vector<KubernetesNode> nodes_in(const nlohmann::json& node_list);

using ScratchFiles = std::map<std::string, std::string>;  // Content by name.

// This machine's kubectl. A subclass may run the commands elsewhere.
class Kubectl {
 public:
  explicit Kubectl(std::optional<std::chrono::seconds> timeout = {}, Strings program = {"kubectl"})
      : timeout_(timeout), program_(std::move(program)) {}
  Kubectl(const Kubectl&) = delete;
  Kubectl& operator=(const Kubectl&) = delete;
  virtual ~Kubectl() = default;

  // `files` are in its working directory.
  virtual Outcome attempt(const Strings& arguments, const ScratchFiles& files = {});
  Outcome run_in_pod(const std::string& name_space, const std::string& pod,
                     const std::string& script, std::string input = {}) const;

  // These throw Code::ClusterFailed.
  std::string run(const Strings& arguments, const ScratchFiles& files = {});
  nlohmann::json get(Strings arguments);
  std::vector<KubernetesNode> nodes();

  // What `kubectl get` prints. Empty when there is no kubectl, or it fails or times out.
  std::string try_get(Strings arguments);

 protected:
  Strings command(const Strings& arguments) const;

 private:
  std::optional<std::chrono::seconds> timeout_;
  Strings program_;
};

}  // namespace airgap
