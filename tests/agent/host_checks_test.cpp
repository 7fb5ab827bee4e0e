#include "agent/cluster/host_checks.hpp"

#include "agent/setup/debs.hpp"
#include "tests/support/support.hpp"

namespace airgap::test {
namespace {

// A machine that is fit, until a test spoils it.
struct Candidate {
  Candidate() {
    write_file(root / "sys/fs/cgroup/cgroup.controllers", "cpuset cpu io memory pids\n");
  }
  Strings check() const { return check_host(facts, wishes, {"eth0"}, probes); }
  std::string refusal() const {
    const Error error = error_from([&] { check(); });
    CHECK(error.code == Code::HostUnfit);
    return describe(error);
  }

  TempDir root;
  Facts facts{.tree = Tree{root.path()}};
  MemberWishes wishes{.address = "127.0.0.1", .is_control_plane = true};
  HostProbes probes{[](const Endpoint&) { return std::optional<std::string>{}; },
                    [](const std::string&) { return true; }, [](const fs::path&) { return true; },
                    [](const fs::path&) { return std::chrono::microseconds{900}; }};
};

}  // namespace

TEST_CASE_METHOD(Candidate, "host: all that would fail is refused at once, each with its command") {
  CHECK(check().empty());
  probes.holder_of = [](const Endpoint& at) {
    return at.port == 2379 ? std::optional<std::string>{"etcd"} : std::nullopt;
  };
  probes.can_load = [](const std::string& module) { return module != "nf_conntrack"; };
  probes.lists_file_types = [](const fs::path&) { return false; };
  write_file(root / "sys/fs/cgroup/cgroup.controllers", "cpuset cpu pids\n");
  CHECK_THAT(refusal(), ContainsSubstring("etcd has the TCP port 2379") &&
                            ContainsSubstring("ss -ltnp sport = 2379") &&
                            ContainsSubstring("modprobe -v nf_conntrack") &&
                            ContainsSubstring("cgroup_enable=memory") &&
                            ContainsSubstring("mkfs.xfs -n ftype=1"));
  wishes.is_control_plane = false;
  CHECK_THAT(refusal(), !ContainsSubstring("2379"));
}

TEST_CASE_METHOD(Candidate, "host: what may only do harm is a warning") {
  probes.slow_flush = [](const fs::path&) { return std::chrono::microseconds{35000}; };
  facts.kernel["fs.inotify.max_user_instances"] = 128;
  write_file(root / "proc/sys/net/ipv4/conf/eth0/rp_filter", "1\n");
  CHECK_THAT(join(check(), "\n"), ContainsSubstring("35 ms") &&
                                      ContainsSubstring("max_user_instances is 128") &&
                                      ContainsSubstring("rp_filter is strict on eth0"));
  write_file(root / "proc/sys/net/ipv4/conf/all/rp_filter", "2\n");
  CHECK(check().size() == 2);
}

TEST_CASE_METHOD(Candidate, "host: cpuset is needed only for kubeadm's own check") {
  write_file(root / "sys/fs/cgroup/cgroup.controllers", "cpu memory pids\n");
  CHECK_THAT(refusal(), ContainsSubstring("cpuset"));
  wishes.ignored_checks = {"systemverification"};
  CHECK(check().size() == 1);
}

TEST_CASE("host: the real probes see a port in use, and a usual file system") {
  const HostProbes probes = HostProbes::of_this_machine();
  Fd listener = listen_on({"127.0.0.1", 0});
  const Endpoint endpoint = local_endpoint(listener.get());
  CHECK(probes.holder_of(endpoint));
  listener.close();
  CHECK(!probes.holder_of(endpoint));
  const TempDir folder;
  CHECK(probes.lists_file_types(folder / "not/there/yet"));
  CHECK_NOTHROW(probes.slow_flush(folder.path()));
  CHECK(fs::is_empty(folder.path()));
}

TEST_CASE("debs: one that is installed or provided, in any version, is not absent") {
  const TempDir root;
  write_file(
      root / "var/lib/dpkg/status",
      "Package: openssh-client\nStatus: install ok installed\nVersion: 1\n\n"
      "Package: containerd.io\nStatus: hold ok installed\nProvides: containerd, runc (= 1)\n\n"
      "Package: rsync\nStatus: install ok unpacked\n\n"
      "Package: socat\nStatus: deinstall ok config-files\n");
  CHECK(absent_debs({"openssh-client", "runc", "rsync", "socat", "kmod"}, Tree{root.path()}) ==
        Strings{"rsync", "socat", "kmod"});
}

}  // namespace airgap::test
