#include "agent/cluster/host_checks.hpp"

#include <fmt/format.h>

#include "core/error.hpp"

namespace airgap {
namespace {

class HostCheck {
 public:
  HostCheck(const Facts& facts, const MemberWishes& wishes, const HostProbes& probes)
      : facts_(facts), wishes_(wishes), probes_(probes) {}

  void ports() {
    // The kubelet, then the API server, etcd, the controller manager and the scheduler.
    std::vector<Endpoint> needed{{wishes_.address, 10250}, {"127.0.0.1", 10248}};
    if (wishes_.is_control_plane) {
      needed.insert(needed.end(), {{wishes_.address, 6443},
                                   {"0.0.0.0", 2379},
                                   {"0.0.0.0", 2380},
                                   {"127.0.0.1", 10257},
                                   {"127.0.0.1", 10259}});
    }
    for (const Endpoint& endpoint : needed) {
      const auto holder = probes_.holder_of(endpoint);
      if (!holder) continue;
      judge(!ignores(fmt::format("port-{}", endpoint.port)),
            fmt::format("{} has the TCP port {}, which Kubernetes needs", *holder, endpoint.port),
            fmt::format("stop it; 'sudo ss -ltnp sport = {}' shows it", endpoint.port));
    }
  }

  void modules() {
    for (const std::string module : {"overlay", "br_netfilter", "nf_conntrack"}) {
      if (probes_.can_load(module)) continue;
      judge(true, "its kernel cannot load " + module,
            facts_.in_container
                ? "run 'sudo modprobe " + module + "' on the container's host"
                : "see what 'sudo modprobe -v " + module +
                      "' says: remove a line of /etc/modprobe.d that forbids it, or reboot into a "
                      "kernel whose modules are installed");
    }
  }

  void cgroups() {
    Strings present = words_of(facts_.tree.text("/sys/fs/cgroup/cgroup.controllers"));
    if (!facts_.tree.exists("/sys/fs/cgroup/cgroup.controllers")) {
      for (const auto& line : lines_of(facts_.tree.text("/proc/self/cgroup")))
        std::ranges::copy(split(split(line, ':').at(1), ','), std::back_inserter(present));
    }
    for (const std::string controller : {"cpu", "memory", "pids", "cpuset"}) {
      if (has(present, controller)) continue;
      // The kubelet runs without cpuset; only kubeadm's own check insists on it.
      judge(controller != "cpuset" || !ignores("systemverification"),
            "it lacks the cgroup controller " + controller,
            fmt::format("put cgroup_enable={} in place of any cgroup_disable in /etc/default/grub, "
                        "then run 'sudo update-grub && sudo reboot'",
                        controller));
    }
  }

  void disks() {
    constexpr const char* kImages = "/var/lib/containerd";
    if (!probes_.lists_file_types(kImages)) {
      judge(true,
            fmt::format("the file system of {} records no file types (XFS with ftype=0), so "
                        "containerd cannot unpack images",
                        kImages),
            fmt::format("mount one there that 'sudo mkfs.xfs -n ftype=1 DEVICE' has made"));
    }
    if (!wishes_.is_control_plane) return;
    const std::chrono::duration<double, std::milli> flush = probes_.slow_flush("/var/lib/etcd");
    if (flush.count() < 10) return;
    judge(
        false,
        fmt::format("one in a hundred of etcd's writes would take {:.0f} ms, where it wants under "
                    "10 ms; the API server may stall under load",
                    flush.count()),
        "mount an SSD at /var/lib/etcd");
  }

  void kernel_values(const std::string& link) {
    for (const auto& [key, least] : kLeastInotify) {
      if (!facts_.kernel.contains(key) || facts_.kernel.at(key) >= least) continue;
      judge(false,
            fmt::format("{} is {}, which many pods would use up", key, facts_.kernel.at(key)),
            facts_.in_container
                ? fmt::format("run 'sudo sysctl {}={}' on the container's host", key, least)
                : "set settings.inotify to true, and run 'sky-airgap node setup'");
    }
    const auto filter_of = [&](const std::string& name) {
      return parse_number(trim(facts_.tree.text("/proc/sys/net/ipv4/conf/" + name + "/rp_filter")));
    };
    // The kernel uses the higher value. Our routes are symmetric, so only other CNIs are affected.
    if (std::max(filter_of("all"), filter_of(link)) == 1) {
      judge(false, "rp_filter is strict on " + link + ", which drops the packets of some CNIs",
            "run 'echo net.ipv4.conf.all.rp_filter=2 | sudo tee /etc/sysctl.d/99-rp-filter.conf && "
            "sudo sysctl --system'");
    }
  }

  Strings verdict() const {
    if (!causes_.empty()) throw Error{Code::HostUnfit, join(causes_, "\n"), join(remedies_, "\n")};
    return warnings_;
  }

 private:
  bool ignores(const std::string& check) const {
    return has(wishes_.ignored_checks, check) || has(wishes_.ignored_checks, "all");
  }

  void judge(bool would_fail, const std::string& cause, const std::string& remedy) {
    if (would_fail) {
      causes_.push_back(cause);
      remedies_.push_back(remedy);
    } else {
      warnings_.push_back(cause + "; to mend that, " + remedy);
    }
  }

  const Facts& facts_;
  const MemberWishes& wishes_;
  const HostProbes& probes_;
  Strings causes_, remedies_, warnings_;
};

}  // namespace

Strings check_host(const Facts& facts, const MemberWishes& wishes, const PrivateLink& link,
                   const HostProbes& probes) {
  HostCheck check{facts, wishes, probes};
  check.ports();
  check.modules();
  check.cgroups();
  check.disks();
  check.kernel_values(link.name);
  return check.verdict();
}

}  // namespace airgap
