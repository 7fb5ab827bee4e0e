#include "node-setup/doctor/doctor.hpp"

#include <fmt/format.h>

#include <random>

#include "core/json.hpp"
#include "core/url.hpp"
#include "node-setup/doctor/probe_pods.hpp"
#include "node-setup/setup/firewalls.hpp"

namespace airgap {
namespace {

// Each pod tries this many others, so that a large cluster is checked as quickly as a small one.
constexpr std::size_t kMostPeers = 8;

struct Patient {
  Findings findings;
  ProbePod pod;
  std::uint16_t mirror_port = 0;
  std::string node_address;
};
using Patients = std::map<const Visit*, Patient>;

void examine(Visit& visit, const Assignment& assignment, Patient& patient) {
  visit.step("examining");
  visit.take(assignment);
  const Wishes& wishes = visit.wishes();
  const Json reply = visit.ask({{"request", "examine"},
                                {"wishes", wishes},
                                {"login", visit.login()},
                                {"time_ms", time_ms()}});
  auto proofs = reply.at("proofs").get<Proofs>();
  patient.findings = std::move(proofs.findings);
  visit.report.notes = std::move(proofs.notes);
  patient.pod = {.image = reply.at("image"), .agent = reply.at("agent")};
  patient.mirror_port = reply.at("mirror_port");
  if (patient.mirror_port == 0 && assignment.use_installed) {
    patient.findings.push_back(
        {"mirror", "service", "no-mirror", "it has no mirror", "run 'sky-airgap node setup'"});
  }
}

// Returns whether a pod can be expected to start there.
bool examine_registration(const ClusterNodeInfo* node, Patient& patient) {
  Findings& findings = patient.findings;
  if (node == nullptr) {
    findings.push_back({"pods", "runtime", "not-joined", "it is not a node of the cluster",
                        "run 'sky-airgap cluster up', or join it"});
    return false;
  }
  patient.pod.node = node->name;
  patient.node_address = node->address;
  if (!node->accelerator.empty()) {
    findings.push_back(
        node->accelerator_count > 0
            ? Finding{"gpu", "runtime"}
            : Finding{"gpu", "runtime", "no-allocatable-gpu",
                      "it is labelled " + node->accelerator + ", but has no allocatable GPU",
                      "install the driver and NVIDIA's container toolkit, run 'sky-airgap node "
                      "setup', and "
                      "list the device plugin in kubernetes.manifests"});
  }
  if (!node->ready) {
    findings.push_back(
        {"pods", "runtime", "not-ready", "the node is not Ready",
         "see 'kubectl describe node " + node->name + "' and 'journalctl -u kubelet' there"});
  } else if (patient.pod.image.empty()) {
    findings.push_back({"pods", "runtime", "unknown-runtime",
                        "no running containerd tells its sandbox image, so no probe pod can run",
                        "start containerd, k3s or RKE2 there; other runtimes are not supported"});
  }
  return node->ready && !patient.pod.image.empty();
}

ProbeOrder order_for(const Visit& visit, const Patients& patients,
                     const std::vector<const Visit*>& running) {
  const Wishes& wishes = visit.wishes();
  const Patient& patient = patients.at(&visit);
  ProbeOrder order{.nofile = wishes.nofile, .dns = wishes.dns};
  if (patient.mirror_port != 0)
    order.mirror = "http://" + host_and_port(patient.node_address, patient.mirror_port);
  if (const auto proxy = Url::parse(wishes.proxy.value_or(""))) order.proxy = proxy->public_text();
  const auto own = static_cast<std::size_t>(std::ranges::find(running, &visit) - running.begin());
  for (std::size_t step = 1; step < running.size() && step <= kMostPeers; ++step) {
    const Visit* other = running[(own + step) % running.size()];
    const ProbePod& pod = patients.at(other).pod;
    order.others.push_back({other->report.host, pod.address, pod.service_address});
  }
  return order;
}

void examine_pods(Crew& crew, const Assignment& assignment, Patients& patients,
                  Progress& progress) {
  progress.step("cluster", "starting a probe pod on each node", 0);
  Kubectl kubectl{crew};
  const auto nodes = kubectl.nodes();
  auto swallowing = pods_with_swallowing_proxy(
      kubectl.get({"pods", "--all-namespaces", "--field-selector=status.phase=Running"}),
      assignment.wishes.cluster_ranges);
  std::vector<ProbePod*> pods;
  for (const Visit& visit : crew.visits()) {
    Patient& patient = patients.at(&visit);
    if (visit.report.error || (visit.report.is_head && !visit.greeting().cluster.member)) continue;
    if (examine_registration(node_of(visit, nodes), patient)) pods.push_back(&patient.pod);
    if (!swallowing.contains(patient.pod.node)) continue;
    patient.findings.push_back(
        {"proxy", "pod", "pod-proxy-swallows",
         "these pods send traffic for other pods to their proxy: " +
             join(swallowing[patient.pod.node], ", "),
         fmt::format(
             "add {} to their no_proxy and NO_PROXY, or drop their http_proxy and HTTP_PROXY",
             join(assignment.wishes.cluster_ranges, ","))});
  }
  if (pods.empty()) return;
  std::random_device random;
  const std::string token = fmt::format("{:08x}{:08x}", random(), random());
  start_probe_pods(kubectl, token, pods);
  progress.finish("cluster");

  std::vector<const Visit*> running;
  for (const Visit& visit : crew.visits()) {
    if (!patients.at(&visit).pod.address.empty()) running.push_back(&visit);
  }
  crew.each([&](Visit& visit) {
    Patient& patient = patients.at(&visit);
    if (std::ranges::find(pods, &patient.pod) == pods.end()) return;
    if (patient.pod.address.empty()) {
      patient.findings.push_back({"pods", "pod", "pod-not-started",
                                  "a pod did not start in 20 s. " + patient.pod.why_not_running,
                                  "see 'journalctl -u kubelet -u containerd' there"});
      return;
    }
    visit.step("probing from a pod");
    ProbeOrder order = order_for(visit, patients, running);
    order.token = token;
    for (const Json& finding :
         visit.ask({{"request", "probe"}, {"pod", patient.pod.address}, {"order", order}})) {
      patient.findings.push_back(finding.get<Finding>());
    }
  });
}

}  // namespace

Diagnosis diagnose(const Fleet& fleet, const Assignment& assignment, Progress& progress) {
  Crew crew{fleet, progress};
  const Assignment informed = crew.inform(assignment);
  Patients patients;
  for (const Visit& visit : crew.visits()) patients[&visit];
  crew.each([&](Visit& visit) { examine(visit, informed, patients.at(&visit)); });
  auto ports =
      probe_firewalls(crew, informed.wishes, assignment.use_installed ? fleet.relay_port : 0);

  Diagnosis diagnosis;
  for (const Visit& visit : crew.visits()) {
    std::ranges::copy(ports[&visit].findings, std::back_inserter(patients.at(&visit).findings));
    for (const Strings* notes : {&visit.report.notes, &std::as_const(ports[&visit].notes)}) {
      for (const auto& note : *notes) diagnosis.notes.push_back(visit.report.host + ": " + note);
    }
  }
  if (std::ranges::none_of(crew.visits(),
                           [](const Visit& visit) { return visit.greeting().cluster.member; })) {
    diagnosis.notes.emplace_back("no node is in a cluster, so no pod was tried");
  } else {
    try {
      examine_pods(crew, informed, patients, progress);
      diagnosis.notes.emplace_back(kPrlimitNote);
    } catch (const Error& error) {
      if (error.code != Code::ClusterFailed) throw;
      for (auto& [visit, patient] : patients) {
        patient.findings.push_back(
            {"pods", "pod", "no-api-server", error.cause,
             "see 'journalctl -u kubelet' on the control plane, and list it under nodes"});
      }
    }
  }
  for (const Visit& visit : crew.visits()) {
    diagnosis.charts.push_back({visit.report.host, visit.report.hostname, visit.report.error,
                                patients.at(&visit).findings});
  }
  keep_root_causes(diagnosis.charts);
  return diagnosis;
}

}  // namespace airgap
