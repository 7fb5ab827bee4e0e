#include "agent/cluster/cluster_member.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "agent/cluster/host_checks.hpp"
#include "agent/setup/gather.hpp"
#include "core/process.hpp"
#include "settings/containers/container_host.hpp"

namespace airgap {
namespace {

using namespace std::chrono_literals;

// Blobs are not executable, so these are copies. A member keeps the version that it joined with.
void install_programs() {
  const auto content = Content::installed(Tree{});
  const auto kubernetes = content ? content->manifest().kubernetes : std::nullopt;
  if (!content || !kubernetes) {
    throw Error{Code::BundleIncomplete, "its bundle holds no Kubernetes",
                "run 'sky-airgap bundle' and 'sky-airgap node setup' with this airgap.yaml"};
  }
  fs::create_directories(kKubernetesBinDir);
  for (const auto& [name, blob] : {std::pair{"kubeadm", kubernetes->kubeadm},
                                   {"kubelet", kubernetes->kubelet},
                                   {"kubectl", kubernetes->kubectl}}) {
    const fs::path source = content->store().path_of(blob.digest);
    TempFile staged{kKubernetesBinDir, 0755};
    read_range(open_file(source, O_RDONLY).get(), 0, blob.size_bytes, source.native(),
               [&](std::string_view bytes) { write_all(staged.fd(), bytes, kKubernetesBinDir); });
    staged.publish(fs::path{kKubernetesBinDir} / name);
  }
}

PrivateLink link_with(const std::string& address) {
  // "2: eth0    inet 10.0.0.11/24 ..."
  const Strings words = words_of(run({{"ip", "-oneline", "address", "show", "to", address}}).out);
  if (words.size() < 2) {
    throw Error{Code::SettingRefused, "no interface has the address " + address,
                "check 'head' in airgap.yaml"};
  }
  return {words[1],
          parse_number(trim(read_file("/sys/class/net/" + words[1] + "/mtu"))).value_or(1500)};
}

// kubeadm leaves the bridge and iptables rules, which would misroute the next cluster's traffic.
void remove_network_leftovers() {
  run({{"ip", "link", "delete", "cni0"}});
  fs::remove_all("/run/sky-airgap-ipam");
  Strings rules = lines_of(run({{"iptables-save"}}).out);
  const std::size_t removed = std::erase_if(rules, [](const auto& rule) {
    return contains(rule, "KUBE-") || contains(rule, "CNI-HOSTPORT-") || contains(rule, "CNI-DN-");
  });
  if (removed > 0) run({.argv = {"iptables-restore"}, .input = join(rules, "\n") + "\n"});
}

}  // namespace

Strings check_cluster_member(const MemberWishes& wishes) {
  Facts facts;
  gather_live_facts(facts);
  const PrivateLink link = link_with(wishes.address);
  plan_cluster_node(facts, wishes, link);  // Called only for the errors that it throws.
  return check_host(facts, wishes, link, HostProbes::of_this_machine());
}

std::size_t prepare_cluster_member(const MemberWishes& wishes, Machine& machine) {
  Facts facts;
  const Journal journal{facts.tree, kClusterJournal};
  if (journal.pending()) roll_back(journal, machine, OnEdited::Keep);
  gather_live_facts(facts);
  const Plan plan = plan_cluster_node(facts, wishes, link_with(wishes.address));
  if (!is_cluster_member(facts.tree)) install_programs();
  apply_changes(plan.changes, journal, machine);
  return plan.changes.size();
}

Strings reset_cluster_member(Machine& machine) {
  const Tree tree;
  const bool has_our_etcd = tree.exists("/etc/kubernetes/manifests/etcd.yaml");
  if (is_cluster_member(tree)) {
    run_checked({.argv = {fs::path{kKubernetesBinDir} / "kubeadm", "reset", "--force",
                          "--skip-phases=remove-etcd-member"},
                 .timeout = 300s},
                Code::ServiceFailed,
                "see 'journalctl -u kubelet -u containerd' there, then run the same command again");
    // The only control plane has no etcd cluster to leave, so we just delete etcd's data.
    if (has_our_etcd) fs::remove_all("/var/lib/etcd/member");
  }
  Strings notes;
  for (Undone undone;
       (undone = roll_back(Journal{tree, kClusterJournal}, machine, OnEdited::Keep)).found_setup;) {
    notes.insert(notes.end(), undone.notes.begin(), undone.notes.end());
    notes.insert(notes.end(), undone.failures.begin(), undone.failures.end());
  }
  remove_network_leftovers();
  fs::remove_all(kKubernetesBinDir);
  // kubeadm empties these folders but does not remove them.
  for (const char* folder : {"/etc/kubernetes/manifests", "/etc/kubernetes/pki", "/etc/kubernetes",
                             "/var/lib/kubelet", "/var/lib/etcd"}) {
    ::rmdir(folder);
  }
  return notes;
}

}  // namespace airgap
