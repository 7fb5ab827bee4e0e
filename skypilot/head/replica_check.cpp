#include <fmt/format.h>

#include "core/json.hpp"
#include "embedded/kProbeReplicasScript.hpp"
#include "skypilot/head/checkup.hpp"

namespace airgap {

AIRGAP_JSON_FIELDS(ReplicaProbe, service, replica, host, port, path, proxied, connection, status)

namespace {

constexpr std::chrono::seconds kLongestProbe{120};

std::string listeners_at(const std::string& address) {
  const auto pods =
      view_objects({"pods", "--all-namespaces", "--field-selector=status.podIP=" + address,
                    "--selector", kSkyClusterLabel});
  if (!pods || pods->value("items", Json::array()).empty()) return {};
  const Json& pod = pods->at("items")[0].at("metadata");
  return Kubectl{kLongestProbe}
      .run_in_pod(pod.at("namespace"), pod.at("name"), "cat /proc/net/tcp /proc/net/tcp6")
      .out;
}

// The kernel prints 127.0.0.1 and ::1 in this machine's byte order; 0A is a listening socket.
bool listens_on_loopback(const ReplicaProbe& probe) {
  const std::string port = fmt::format(":{:04X}", probe.port);
  for (const auto& line : lines_of(probe.listeners)) {
    const Strings fields = words_of(line);
    if (fields.size() < 4 || fields[3] != "0A") continue;
    if (fields[1].ends_with("0100007F" + port) || fields[1].ends_with("01000000" + port))
      return true;
  }
  return false;
}

}  // namespace

std::optional<Finding> why_not_ready(const ReplicaProbe& probe) {
  const auto fault = [&](const char* name, const std::string& why, std::string remedy) {
    return Finding{
        Check::SkyPilot, Layer::Pod, name,
        fmt::format("replica {} of {} is STARTING because {}", probe.replica, probe.service, why),
        std::move(remedy)};
  };
  const std::string logs = fmt::format("'sky serve logs {} {}'", probe.service, probe.replica);
  if (probe.proxied) {
    return fault(
        "replica-proxied", "the controller sends its probe to a proxy",
        "run 'sky-airgap sky config', drop the lines that it names, and recreate the controller");
  }
  if (probe.connection == "silent") {
    return fault("replica-unreachable",
                 fmt::format("the controller's pod cannot reach {}", probe.host),
                 "mend the pod network between their nodes; the PODS column shows where it breaks");
  }
  if (probe.connection == "refused" && listens_on_loopback(probe)) {
    return fault("replica-on-loopback",
                 fmt::format("its server listens on port {} of loopback only", probe.port),
                 "make the server listen on 0.0.0.0, then run 'sky serve update'");
  }
  if (probe.connection == "refused") {
    return fault(
        "replica-not-listening", fmt::format("nothing listens on its port {}", probe.port),
        fmt::format("see in {} whether it still installs or loads, or uses another port", logs));
  }
  if (probe.status == 200) return {};
  return fault("replica-probe-fails",
               fmt::format("its readiness probe {} {}", probe.path,
                           probe.status == 0 ? "gets no reply in time"
                                             : fmt::format("gets status {}", probe.status)),
               fmt::format("correct readiness_probe, or see the server's own words in {}", logs));
}

Findings check_starting_replicas() {
  Findings faults;
  for (const auto& pod : view_pods(kSkyClusterLabel).value_or(std::vector<ViewedPod>{})) {
    if (pod.phase != "Running" || !pod.name.starts_with("sky-serve-controller-")) continue;
    const Outcome outcome = Kubectl{kLongestProbe}.run_in_pod(
        pod.name_space, pod.name, R"sh(cd && exec "$(cat .sky/python_path)" -)sh",
        kProbeReplicasScript);
    const Json probes = Json::parse(last_lines(outcome.out, 1), nullptr, false);
    if (!probes.is_array()) {
      faults.push_back(
          {Check::SkyPilot, Layer::Pod, "controller-silent",
           fmt::format("{} does not tell of its replicas: {}", pod.name, outcome.complaint()),
           "if it is still being set up, wait and run this again"});
      continue;
    }
    for (ReplicaProbe probe : probes.get<std::vector<ReplicaProbe>>()) {
      if (probe.connection == "refused") probe.listeners = listeners_at(probe.host);
      if (auto fault = why_not_ready(probe)) faults.push_back(std::move(*fault));
    }
  }
  return faults;
}

}  // namespace airgap
