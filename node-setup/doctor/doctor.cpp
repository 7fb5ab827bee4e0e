#include "node-setup/doctor/doctor.hpp"

#include <fmt/format.h>

#include <random>

#include "core/url.hpp"
#include "node-setup/doctor/probe_pods.hpp"
#include "node-setup/setup/firewalls.hpp"

namespace airgap {
namespace {

// Each pod tries this many others, so that a large cluster is checked as quickly as a small one.
constexpr std::size_t kMostPeers = 8;

struct NodeExam {
  Findings findings;
  ProbePod pod;
  std::uint16_t mirror_port = 0;
  std::string node_address;
};
using NodeExams = std::map<const NodeSession*, NodeExam>;

void examine(NodeSession& session, const Assignment& assignment, NodeExam& exam) {
  session.step("examining");
  session.take(assignment);
  Examination found = session.ask(Examine{session.wishes(), session.login(), time_ms()});
  exam.findings = std::move(found.proofs.findings);
  session.report.notes = std::move(found.proofs.notes);
  exam.pod = {.image = found.sandbox_image, .agent = found.agent};
  exam.mirror_port = found.mirror_port;
  if (exam.mirror_port == 0 && assignment.use_installed) {
    exam.findings.push_back({Check::Mirror, Layer::Service, "no-mirror", "it has no mirror",
                             "run 'sky-airgap node setup'"});
  }
}

// Returns whether a pod can be expected to start there.
bool examine_registration(const KubernetesNode* node, NodeExam& exam) {
  Findings& findings = exam.findings;
  if (node == nullptr) {
    findings.push_back({Check::Pods, Layer::Runtime, "not-joined",
                        "it is not a node of the cluster",
                        "run 'sky-airgap cluster up', or join it"});
    return false;
  }
  exam.pod.node = node->name;
  exam.node_address = node->address;
  if (!node->accelerator.empty()) {
    findings.push_back(
        node->accelerator_count > 0
            ? Finding{Check::Gpu, Layer::Runtime}
            : Finding{Check::Gpu, Layer::Runtime, "no-allocatable-gpu",
                      "it is labelled " + node->accelerator + ", but has no allocatable GPU",
                      "install the driver and NVIDIA's container toolkit, run 'sky-airgap node "
                      "setup', and "
                      "list the device plugin in kubernetes.manifests"});
  }
  if (!node->ready) {
    findings.push_back(
        {Check::Pods, Layer::Runtime, "not-ready", "the node is not Ready",
         "see 'kubectl describe node " + node->name + "' and 'journalctl -u kubelet' there"});
  } else if (exam.pod.image.empty()) {
    findings.push_back({Check::Pods, Layer::Runtime, "unknown-runtime",
                        "no running containerd tells its sandbox image, so no probe pod can run",
                        "start containerd, k3s or RKE2 there; other runtimes are not supported"});
  }
  return node->ready && !exam.pod.image.empty();
}

ProbeOrder order_for(const NodeSession& session, const NodeExams& exams,
                     const std::vector<const NodeSession*>& running) {
  const Wishes& wishes = session.wishes();
  const NodeExam& exam = exams.at(&session);
  ProbeOrder order{.nofile = wishes.nofile, .dns = wishes.dns};
  if (exam.mirror_port != 0)
    order.mirror = "http://" + host_and_port(exam.node_address, exam.mirror_port);
  if (const auto proxy = Url::parse(wishes.proxy.value_or(""))) order.proxy = proxy->public_text();
  const auto own = static_cast<std::size_t>(std::ranges::find(running, &session) - running.begin());
  for (std::size_t step = 1; step < running.size() && step <= kMostPeers; ++step) {
    const NodeSession* other = running[(own + step) % running.size()];
    const ProbePod& pod = exams.at(other).pod;
    order.others.push_back({other->report.host, pod.address, pod.service_address});
  }
  return order;
}

void examine_pods(FleetSession& sessions, const Assignment& assignment, NodeExams& exams,
                  Progress& progress) {
  progress.step("cluster", "starting a probe pod on each node", 0);
  ClusterAdmin kubectl{sessions};
  const auto nodes = kubectl.nodes();
  auto swallowing = pods_with_swallowing_proxy(
      kubectl.get({"pods", "--all-namespaces", "--field-selector=status.phase=Running"}),
      assignment.wishes.cluster_ranges);
  std::vector<ProbePod*> pods;
  for (const NodeSession& session : sessions.all()) {
    NodeExam& exam = exams.at(&session);
    if (session.report.error || (session.report.is_head && !session.greeting().cluster.member))
      continue;
    if (examine_registration(node_of(session, nodes), exam)) pods.push_back(&exam.pod);
    if (!swallowing.contains(exam.pod.node)) continue;
    exam.findings.push_back(
        {Check::Proxy, Layer::Pod, "pod-proxy-swallows",
         "these pods send traffic for other pods to their proxy: " +
             join(swallowing[exam.pod.node], ", "),
         fmt::format(
             "add {} to their no_proxy and NO_PROXY, or drop their http_proxy and HTTP_PROXY",
             join(assignment.wishes.cluster_ranges, ","))});
  }
  if (pods.empty()) return;
  std::random_device random;
  const std::string token = fmt::format("{:08x}{:08x}", random(), random());
  start_probe_pods(kubectl, token, pods);
  progress.finish("cluster");

  std::vector<const NodeSession*> running;
  for (const NodeSession& session : sessions.all()) {
    if (!exams.at(&session).pod.address.empty()) running.push_back(&session);
  }
  sessions.each([&](NodeSession& session) {
    NodeExam& exam = exams.at(&session);
    if (std::ranges::find(pods, &exam.pod) == pods.end()) return;
    if (exam.pod.address.empty()) {
      exam.findings.push_back({Check::Pods, Layer::Pod, "pod-not-started",
                               "a pod did not start in 20 s. " + exam.pod.why_not_running,
                               "see 'journalctl -u kubelet -u containerd' there"});
      return;
    }
    session.step("probing from a pod");
    ProbeOrder order = order_for(session, exams, running);
    order.token = token;
    std::ranges::move(session.ask(ProbeFromPod{exam.pod.address, order}),
                      std::back_inserter(exam.findings));
  });
}

}  // namespace

Diagnosis diagnose(const Fleet& fleet, const Assignment& assignment, Progress& progress) {
  FleetSession sessions{fleet, progress};
  const Assignment informed = sessions.inform(assignment);
  NodeExams exams;
  for (const NodeSession& session : sessions.all()) exams[&session];
  sessions.each([&](NodeSession& session) { examine(session, informed, exams.at(&session)); });
  auto ports =
      probe_firewalls(sessions, informed.wishes, assignment.use_installed ? fleet.relay_port : 0);

  Diagnosis diagnosis;
  for (const NodeSession& session : sessions.all()) {
    std::ranges::copy(ports[&session].findings, std::back_inserter(exams.at(&session).findings));
    for (const Strings* notes : {&session.report.notes, &std::as_const(ports[&session].notes)}) {
      for (const auto& note : *notes) diagnosis.notes.push_back(session.report.host + ": " + note);
    }
  }
  if (std::ranges::none_of(sessions.all(), [](const NodeSession& session) {
        return session.greeting().cluster.member;
      })) {
    diagnosis.notes.emplace_back("no node is in a cluster, so no pod was tried");
  } else {
    try {
      examine_pods(sessions, informed, exams, progress);
      diagnosis.notes.emplace_back(kPrlimitNote);
    } catch (const Error& error) {
      if (error.code != Code::ClusterFailed) throw;
      for (auto& [session, exam] : exams) {
        exam.findings.push_back(
            {Check::Pods, Layer::Pod, "no-api-server", error.cause,
             "see 'journalctl -u kubelet' on the control plane, and list it under nodes"});
      }
    }
  }
  for (const NodeSession& session : sessions.all()) {
    diagnosis.nodes.push_back({session.report.host, session.report.hostname, session.report.error,
                               exams.at(&session).findings});
  }
  keep_root_causes(diagnosis.nodes);
  return diagnosis;
}

}  // namespace airgap
