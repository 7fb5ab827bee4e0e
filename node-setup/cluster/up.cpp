#include <fmt/format.h>

#include <thread>

#include "core/address.hpp"
#include "node-setup/cluster/cluster.hpp"
#include "node-setup/setup/firewalls.hpp"
#include "settings/containers/cluster_node.hpp"
#include "settings/containers/container_host.hpp"

namespace airgap {
namespace {

constexpr const char* kTask = "cluster";

Outcome kubeadm(NodeSession& session, Strings arguments, const std::string& configuration = "") {
  arguments.insert(arguments.begin(), fs::path{kKubernetesBinDir} / "kubeadm");
  if (configuration.empty()) return session.ask(RunProgram{arguments});
  arguments.emplace_back("--config=kubeadm.yaml");
  return session.ask(RunProgram{arguments, {{"kubeadm.yaml", configuration}}});
}

std::string output_of(const Outcome& outcome) {
  if (outcome.ok()) return outcome.out;
  throw Error{Code::ClusterFailed, "kubeadm failed:\n" + last_lines(outcome.complaint(), 12),
              "mend what it names, or see 'journalctl -u kubelet -u containerd' there; then run "
              "the same command again"};
}

// A half-made member would pass for a whole one on the next run.
void enter_cluster(NodeSession& session, const Strings& arguments,
                   const std::string& configuration) {
  const Outcome outcome = kubeadm(session, arguments, configuration);
  if (!outcome.ok()) session.ask(ResetMember{});
  output_of(outcome);
  session.ask(RunProgram{
      {"sync", "--file-system", "/etc/kubernetes", "/var/lib/kubelet"}});  // kubeadm does not.
  session.report.changes_made = true;
  session.greet();
}

class ClusterBuild {
 public:
  ClusterBuild(const Fleet& fleet, const Assignment& assignment, const ClusterSpec& spec,
               Progress& progress)
      : sessions_(fleet, progress),
        assignment_(sessions_.inform(assignment)),
        bundle_(*assignment.bundle),
        spec_(spec),
        progress_(progress) {}

  ClusterOutcome run() try {
    require_our_cluster(sessions_);
    check_nodes();
    NodeSession& head = find_head();
    check_network(head);
    check_hosts();
    if (!head.greeting().cluster.member) start_control_plane(head);
    ClusterAdmin kubectl{sessions_};
    check_version(head, kubectl);
    install_addons(head, kubectl);
    join_blades(head, kubectl);
    connect_pods(kubectl);
    find_head();
    apply_manifests(kubectl);
    label_accelerators(kubectl);
    await_ready(head, kubectl);

    ClusterOutcome outcome{.nodes = kubectl.nodes(),
                           .kubeconfig = kubectl.run({"config", "view", "--raw"})};
    progress_.finish(kTask);
    outcome.reports = sessions_.finish();
    return outcome;
  } catch (Error& error) {
    // A blade that was left out may be the very cause.
    for (const NodeSession& session : sessions_.all()) {
      if (session.report.error && !contains(error.cause, session.report.error->cause)) {
        error.context.push_back(fmt::format("going on without {}: {}", session.report.host,
                                            session.report.error->cause));
      }
    }
    throw;
  }

 private:
  void step(std::string_view doing) { progress_.step(kTask, doing, 0); }

  // Pods would start with the old limits, and keep them.
  void check_nodes() {
    sessions_.each([&](NodeSession& session) {
      session.assess(assignment_, Purpose::Status);
      if (session.report.differs()) {
        throw Error{Code::NotSetUp, "its settings or its bundle are not those of airgap.yaml",
                    "run 'sky-airgap node setup' first"};
      }
      session.report.notes.clear();  // Setup has said them.
      session.prove();
      if (session.wishes().address.empty()) {
        throw Error{Code::SettingRefused, "it has no address on the head's network",
                    "check 'head' in airgap.yaml"};
      }
    });
  }

  NodeSession& find_head() {
    for (NodeSession& session : sessions_.all()) {
      if (!session.report.is_head && session.node()->host != assignment_.wishes.head) continue;
      if (!session.report.error) return session;
      Error error = *session.report.error;
      error.cause = fmt::format("the head, {}: {}", session.report.host, error.cause);
      throw error;
    }
    throw Error{Code::Config, "no node has the head's address", "check 'head' in airgap.yaml"};
  }

  void check_network(const NodeSession& head) {
    const Strings wished{spec_.pod_cidr, spec_.service_cidr};
    if (const Strings& ranges = head.greeting().cluster.ranges;
        !ranges.empty() && ranges != wished) {
      throw Error{Code::Config,
                  "the cluster has the ranges " + join(ranges, " and ") + ", which cannot change",
                  "put them back in airgap.yaml, or run 'sky-airgap cluster reset' first"};
    }
    // A member's own pod bridge is in the pods' range, rightly.
    Strings networks;
    std::string lan;
    for (const NodeSession& session : sessions_.all()) {
      for (const auto& range : session.greeting().addresses) {
        if (without_prefix(range) == assignment_.wishes.head) lan = range;
        if (!session.greeting().cluster.member) networks.push_back(range);
      }
    }
    spec_.check_ranges(networks, sessions_.all().size());
    sessions_.each([&](NodeSession& session) {
      if (spec_.bridge_network &&
          !AddressRange::parse(lan).value_or(AddressRange{}).covers(session.wishes().address)) {
        throw Error{
            Code::SettingRefused,
            "it is not on the head's subnet, so plain routes cannot carry its pods' traffic",
            "set kubernetes.network to none, and list a CNI in kubernetes.manifests"};
      }
    });
  }

  void check_hosts() {
    sessions_.each([&](NodeSession& session) {
      if (session.greeting().cluster.member) return;
      session.step("checking the host");
      for (const auto& warning : session.ask(CheckMember{wishes_of(session)}))
        session.report.notes.push_back(warning);
    });
    require_open_ports(sessions_, assignment_.wishes, 0);
    find_head();
  }

  // Clones share a host name, and Kubernetes would take them for one node.
  MemberIdentity identity_of(const NodeSession& session) const {
    const std::string& address = session.wishes().address;
    const std::string name = lower(session.greeting().hostname);
    const auto peer = std::ranges::find(assignment_.wishes.peers, address, &Peer::address);
    const bool unique =
        peer != assignment_.wishes.peers.end() && has(peer->names, session.greeting().hostname);
    return {unique && is_word(name, "-.") ? name : "node-" + replace_all(address, ".", "-"),
            address};
  }

  MemberWishes wishes_of(const NodeSession& session) const {
    return {.address = session.wishes().address,
            .pod_cidr = spec_.pod_cidr,
            .service_cidr = spec_.service_cidr,
            .isolate = session.report.is_head && spec_.isolate_head,
            .bridge_network = spec_.bridge_network,
            .allows_swap = spec_.allows_swap(),
            .is_control_plane = session.report.is_head,
            .ignored_checks = spec_.ignored_checks(session.report.is_head ? "init" : "join")};
  }

  void prepare(NodeSession& session, const std::vector<KubernetesNode>& nodes) const {
    MemberWishes wishes = wishes_of(session);
    for (const auto& node : nodes) {
      if (node.address == wishes.address) {
        wishes.pod_subnet = node.pod_subnet;
      } else if (spec_.bridge_network && is_address(node.address) &&
                 AddressRange::parse(node.pod_subnet)) {
        wishes.routes.push_back({node.pod_subnet, node.address});
      }
    }
    session.ask(PrepareMember{wishes});
  }

  std::string head_configuration(const NodeSession& head) const {
    return init_configuration(spec_, identity_of(head), !head.node()->implied);
  }

  void start_control_plane(NodeSession& head) const {
    with_context("starting the control plane on " + head.report.host, [&] {
      head.step("starting the control plane");
      prepare(head, {});
      enter_cluster(head, {"init", "--skip-phases=addon", "--skip-token-print"},
                    head_configuration(head));
      head.rest();
    });
  }

  void check_version(const NodeSession& head, ClusterAdmin& kubectl) const {
    const auto nodes = kubectl.nodes();
    const KubernetesNode* node = node_of(head, nodes);
    if (node == nullptr ||
        node->version.substr(0, node->version.find_first_of("+-")) == "v" + spec_.version)
      return;
    throw Error{Code::Unsupported,
                fmt::format("the cluster runs Kubernetes {}, and cannot be upgraded to {}",
                            node->version, spec_.version),
                "put that version back in airgap.yaml, or run 'sky-airgap cluster reset' first"};
  }

  // They are patched before they exist, so that no pod ever runs unpatched. Later edits stay.
  void install_addons(NodeSession& head, ClusterAdmin& kubectl) {
    if (!kubectl
             .run({"get", "service", "kube-dns", "--namespace=kube-system", "--ignore-not-found",
                   "--output=name"})
             .empty())
      return;
    step("installing kube-proxy and CoreDNS");
    std::string manifest;
    for (const char* addon : {"kube-proxy", "coredns"}) {
      manifest +=
          "\n---\n" + output_of(kubeadm(head, {"init", "phase", "addon", addon, "--print-manifest"},
                                        head_configuration(head)));
    }
    // The head may have a resolver that the blades, where CoreDNS may run, do not.
    std::atomic<bool> all_have_dns = true;
    sessions_.each([&](NodeSession& session) {
      if (name_servers_in(session.ask(RunProgram{{"cat", kPodResolverPath}}).out).empty())
        all_have_dns = false;
    });
    find_head();
    kubectl.run({"apply", "--kustomize=."},
                {{"addons.yaml", all_have_dns ? manifest : without_dns_forwarding(manifest)},
                 {"kustomization.yaml", kustomization_for(spec_, "addons.yaml")}});
  }

  void join_blades(NodeSession& head, ClusterAdmin& kubectl) {
    const auto nodes = kubectl.nodes();
    const bool any_new = std::ranges::any_of(sessions_.all(), [](const NodeSession& session) {
      return !session.report.error && !session.greeting().cluster.member;
    });
    const std::string command =
        any_new ? output_of(kubeadm(head, {"token", "create", "--ttl=30m", "--print-join-command",
                                           "--kubeconfig=/etc/kubernetes/admin.conf"}))
                : "";
    // A blade that was reset or reinstalled is still listed, and kubeadm would refuse its name.
    for (const NodeSession& session : sessions_.all()) {
      const KubernetesNode* stale = node_of(session, nodes);
      if (stale != nullptr && !session.report.error && !session.greeting().cluster.member)
        kubectl.run({"delete", "node", stale->name});
    }
    step("joining the blades");
    sessions_.each([&](NodeSession& session) {
      if (!session.greeting().cluster.member) {
        session.step("joining");
        prepare(session, {});
        enter_cluster(session, {"join"}, join_configuration(spec_, identity_of(session), command));
      } else if (!session.report.is_head && node_of(session, nodes) == nullptr) {
        throw Error{Code::ClusterFailed, "it was joined once, but this cluster does not list it",
                    "run 'sky-airgap cluster reset --limit " + session.report.host +
                        "', then this command again"};
      }
    });
  }

  void connect_pods(ClusterAdmin& kubectl) {
    step("connecting the pod network");
    auto nodes = kubectl.nodes();
    const auto lacks_subnet = [&](const NodeSession& session) {
      const KubernetesNode* node = node_of(session, nodes);
      return !session.report.error && (node == nullptr || node->pod_subnet.empty());
    };
    for (int attempt = 0; attempt < 120 && std::ranges::any_of(sessions_.all(), lacks_subnet);
         ++attempt) {
      std::this_thread::sleep_for(std::chrono::milliseconds{500});
      nodes = kubectl.nodes();
    }
    sessions_.each([&](NodeSession& session) {
      if (lacks_subnet(session)) {
        throw Error{Code::ClusterFailed, "it got no range for its pods",
                    "see 'kubectl describe nodes' on the head"};
      }
      prepare(session, nodes);
    });
  }

  void apply_manifests(ClusterAdmin& kubectl) {
    for (const Blob& blob : bundle_.manifest().kubernetes.value_or(KubernetesContent{}).manifests) {
      step("applying a manifest");
      // A large CRD does not fit the annotation that a client-side apply writes.
      kubectl.run({"apply", "--server-side", "--force-conflicts", "--filename=manifest.yaml"},
                  {{"manifest.yaml", decode_text(bundle_.checked_text(blob))}});
    }
  }

  void label_accelerators(ClusterAdmin& kubectl) {
    std::map<const NodeSession*, std::string> labels;
    for (const NodeSession& session : sessions_.all())
      labels[&session] = lower(session.node()->accelerator);
    sessions_.each([&](NodeSession& session) {
      std::string& label = labels.at(&session);
      if (label.empty()) label = accelerator_label(session.ask(NameAccelerator{}));
    });
    find_head();
    const auto nodes = kubectl.nodes();
    for (NodeSession& session : sessions_.all()) {
      const KubernetesNode* node = node_of(session, nodes);
      if (session.report.error || node == nullptr) continue;
      const std::string& label = labels.at(&session);
      if (!label.empty() && label != node->accelerator) {
        kubectl.run({"label", "--overwrite", "node", node->name,
                     fmt::format("{}={}", kAcceleratorLabel, label)});
      }
      if (node->control_plane && node->has_control_plane_taint && !session.node()->implied) {
        kubectl.run({"taint", "node", node->name, "node-role.kubernetes.io/control-plane-"});
      }
    }
  }

  void await_ready(NodeSession& head, ClusterAdmin& kubectl) {
    step("waiting for the nodes and CoreDNS");
    const auto nodes = kubectl.nodes();
    Strings wait{"wait", "--for=condition=Ready", "--timeout=180s"};
    for (const NodeSession& session : sessions_.all()) {
      const KubernetesNode* node = node_of(session, nodes);
      if (node != nullptr && !session.report.error) wait.push_back("node/" + node->name);
    }
    if (!kubectl.attempt(wait).ok()) fail_nodes_that_are_not_ready(kubectl.nodes());
    // The cluster stands by now, so the operator gets its kubeconfig whatever follows.
    try {
      kubectl.run({"wait", "--for=condition=Available", "--timeout=180s", "--namespace=kube-system",
                   "deployment/coredns"});
    } catch (const Error& error) {
      if (error.code != Code::ClusterFailed) throw;
      if (!head.report.error) head.report.error = error;
    }
  }

  void fail_nodes_that_are_not_ready(const std::vector<KubernetesNode>& nodes) {
    for (NodeSession& session : sessions_.all()) {
      const KubernetesNode* node = node_of(session, nodes);
      if (session.report.error || (node != nullptr && node->ready)) continue;
      session.report.error =
          Error{Code::ClusterFailed, "it did not become Ready in 180 s",
                "see 'journalctl -u kubelet -u containerd' there, then run the same command again"};
    }
  }

  FleetSession sessions_;
  Assignment assignment_;
  const BundleFile& bundle_;
  const ClusterSpec& spec_;
  Progress& progress_;
};

}  // namespace

ClusterOutcome bring_cluster_up(const Fleet& fleet, const Assignment& assignment,
                                const ClusterSpec& spec, Progress& progress) {
  const auto& bundled = assignment.bundle->manifest().kubernetes;
  if (!bundled || bundled->cluster_configuration != image_configuration(spec)) {
    throw Error{Code::BundleIncomplete, "the bundle was not made for this kubernetes section",
                "run 'sky-airgap bundle' and 'sky-airgap node setup' again"};
  }
  return ClusterBuild{fleet, assignment, spec, progress}.run();
}

}  // namespace airgap
