#include <catch2/generators/catch_generators.hpp>

#include "settings/containers/cluster_node.hpp"
#include "settings/neighbours/toml_text.hpp"
#include "tests/settings/pod_host.hpp"

namespace airgap::test {

TEST_CASE("toml: a key is set in every layout, and all else keeps its bytes") {
  const auto [before, after] = GENERATE(table<std::string, std::string>({
      {"[a.\"b.c\"]\n  k = 'é' # why\n", "[a.\"b.c\"]\n  k = 1 # why\n"},
      {"  [a.\"b.c\"] # t\n    x = 0\n[z]", "  [a.\"b.c\"] # t\n    k = 1\n    x = 0\n[z]\n"},
      {"[a.\"b.c\".d]\nx = 0\n", "[a.\"b.c\".d]\nx = 0\n\n[a.\"b.c\"]\n  k = 1\n"},
      {"a = { \"b.c\" = { x = 0 } }\n", "a = { \"b.c\" = { k = 1, x = 0 } }\n"},
      {"[a]\n\"b.c\".x = 0\n", "[a]\n  \"b.c\".k = 1\n\"b.c\".x = 0\n"},
      {"# nothing\n", "# nothing\n\n[a.\"b.c\"]\n  k = 1\n"},
  }));
  TomlText toml{before};
  toml.set({"a", "b.c", "k"}, "1");
  CHECK(toml.text() == after);
  CHECK(error_from([&] { toml.set({"a", "b.c", "k", "deeper"}, "1"); }).code ==
        Code::SettingRefused);
}

TEST_CASE_METHOD(PodHost,
                 "containerd: each version of the file gets its own keys, and one restart") {
  const auto [version, images, sandbox] = GENERATE(table<std::string, std::string, Strings>({
      {"2", "io.containerd.grpc.v1.cri", {"sandbox_image"}},
      {"3", "io.containerd.cri.v1.images", {"pinned_images", "sandbox"}},
      {"4", "io.containerd.cri.v1.images", {"pinned_images", "sandbox"}},
  }));
  write(kConfig, "version = " + version + " # theirs\nroot = \"/data\"\n");
  const auto original = snapshot();
  wishes = {.nofile = 65536, .proxy = "http://10.0.0.1:3128", .cluster_ranges = {"10.9.0.0/16"}};
  converge();
  const TomlText config{text(kConfig)};
  Strings key{"plugins", images};
  key.insert(key.end(), sandbox.begin(), sandbox.end());
  CHECK(config.string_at(key) == "k8s.example/pause:3");
  CHECK(config.string_at({"plugins", images, "registry", "config_path"}) ==
        "/etc/containerd/certs.d");
  CHECK_THAT(config.text(), ContainsSubstring("# theirs\nroot = \"/data\"\n") &&
                                !ContainsSubstring("SystemdCgroup"));
  CHECK_THAT(text("/etc/systemd/system/containerd.service.d/90-sky-airgap-limits.conf"),
             ContainsSubstring("LimitNOFILE=65536\n"));
  CHECK_THAT(text("/etc/systemd/system/containerd.service.d/90-sky-airgap-proxy.conf"),
             ContainsSubstring("10.9.0.0/16"));
  CHECK(restarts(kContainerdUnit) == 1);
  undo();
  CHECK(snapshot() == original);
}

TEST_CASE_METHOD(PodHost, "containerd: mirrors follow the bundle's registries, with no restart") {
  write("/etc/containerd/certs.d/corp.example/hosts.toml",
        "server = \"https://corp.example\"\n[host.\"https://near.example\"]\n");
  converge();
  CHECK(TomlText{text("/etc/containerd/certs.d/k8s.example/hosts.toml")}.string_at({"server"}) ==
        "http://127.0.0.1:7480");

  CHECK(TomlText{text("/etc/containerd/certs.d/k8s.example/hosts.toml")}.has({"host"}));

  facts.offer = Offer{.registries = {"corp.example"}};
  converge();
  const std::string theirs = text("/etc/containerd/certs.d/corp.example/hosts.toml");
  CHECK(TomlText{theirs}.string_at({"server"}) == "https://corp.example");
  CHECK(theirs.find("127.0.0.1:7480") < theirs.find("near.example"));
  CHECK(!facts.tree.exists("/etc/containerd/certs.d/k8s.example/hosts.toml"));
  CHECK(restarts(kContainerdUnit) == 0);
}

TEST_CASE_METHOD(PodHost,
                 "containerd: what would keep its CRI plugin from loading is never written") {
  SECTION("inline mirrors get no config_path beside them") {
    write(kConfig,
          "version = "
          "2\n[plugins.\"io.containerd.grpc.v1.cri\".registry.mirrors.\"k8s.example\"]\nendpoint = "
          "[\"https://near.example\"]\n");
    converge();
    CHECK_THAT(text(kConfig),
               ContainsSubstring("[\"http://127.0.0.1:7480\", \"https://near.example\"]") &&
                   !ContainsSubstring("config_path"));
  }
  const std::string registry = "version = 2\n[plugins.\"io.containerd.grpc.v1.cri\".registry";
  SECTION("nor do inline TLS settings") {
    write(kConfig, registry + ".configs.\"corp.example\".tls]\nca_file = \"/ca\"\n");
    converge();
    CHECK_THAT(text(kConfig),
               ContainsSubstring("127.0.0.1:7480") && !ContainsSubstring("config_path"));
  }
  SECTION("the default file's empty table of mirrors is none") {
    write(kConfig, registry + ".mirrors]\n");
    converge();
    CHECK_THAT(text(kConfig), ContainsSubstring("config_path") && !ContainsSubstring("endpoint"));
  }
  SECTION("a list of folders stays, and the registry's file repeats the _default that it hides") {
    write(kConfig, registry + "]\nconfig_path = \"/a:/b\"\n");
    write("/b/_default/hosts.toml", "[host.\"https://near.example\"]\nca = \"ca.pem\"");
    write("/b/_default/ca.pem", "");
    converge();
    CHECK_THAT(text(kConfig), ContainsSubstring("config_path = \"/a:/b\""));
    const std::string hosts = text("/a/k8s.example/hosts.toml");
    CHECK(hosts.find("127.0.0.1:7480") < hosts.find("near.example"));
    CHECK(TomlText{hosts}.string_at({"host", "https://near.example", "ca"}) ==
          "/b/_default/ca.pem");
  }
  SECTION("an inline \"*\" follows the mirror") {
    write(kConfig, registry + ".mirrors.\"*\"]\nendpoint = [\"https://all.example\"]\n");
    converge();
    CHECK_THAT(text(kConfig),
               ContainsSubstring("[\"http://127.0.0.1:7480\", \"https://all.example\"]"));
  }
  SECTION("version 3 has its cgroup driver in the runtime's plugin") {
    write(kConfig, "version = 3\n");
    wishes.builds_cluster = true;
    converge();
    CHECK(TomlText{text(kConfig)}.is_true({"plugins", "io.containerd.cri.v1.runtime", "containerd",
                                           "runtimes", "runc", "options", "SystemdCgroup"}));
  }
  SECTION("a header with no key is refused") {
    write(kConfig, "[=");
    CHECK(error_from([&] { plan(); }).code == Code::SettingRefused);
  }
  SECTION("a file of version 1 is refused") {
    write(kConfig, "[plugins.cri]\nsandbox_image = \"x\"\n");
    CHECK_THAT(error_from([&] { plan(); }).cause, ContainsSubstring("version 1"));
  }
  SECTION("Docker's containerd is left, unless the machine joins our cluster") {
    write(kConfig, "disabled_plugins = [\"cri\"]\n");
    converge();
    CHECK(text(kConfig) == "disabled_plugins = [\"cri\"]\n");
    wishes.builds_cluster = true;
    converge();
    CHECK_THAT(text(kConfig), ContainsSubstring("version = 2\ndisabled_plugins = []\n") &&
                                  ContainsSubstring("SystemdCgroup = true"));
  }
}

TEST_CASE_METHOD(
    PodHost, "containerd: a sandbox image that is there stays, and NVIDIA's runtime follows runc") {
  write(kConfig,
        "version = "
        "2\n[plugins.\"io.containerd.grpc.v1.cri\".containerd.runtimes.runc.options]"
        "\nSystemdCgroup = true\n");
  write("/usr/bin/nvidia-container-runtime", "");
  facts.sandbox_image = "old.example/pause:1";
  facts.present_images = {facts.sandbox_image};
  converge();
  const TomlText config{text(kConfig)};
  CHECK(!config.has({"plugins", "io.containerd.grpc.v1.cri", "sandbox_image"}));
  CHECK(config.string_at({"plugins", "io.containerd.grpc.v1.cri", "containerd",
                          "default_runtime_name"}) == "nvidia");
  CHECK(config.is_true({"plugins", "io.containerd.grpc.v1.cri", "containerd", "runtimes", "nvidia",
                        "options", "SystemdCgroup"}));
}

TEST_CASE_METHOD(PodHost,
                 "containerd: the head's is configured only when the head is a cluster node") {
  wishes = {.nofile = 65536, .is_head = true};
  converge();
  CHECK(restarts(kContainerdUnit) == 0);
  write("/var/lib/kubelet/config.yaml", "kind: KubeletConfiguration\n");
  converge();
  CHECK(restarts(kContainerdUnit) == 1);
}

TEST_CASE_METHOD(PodHost, "kubelet: a loopback resolver is replaced by resolved's real servers") {
  write("/etc/resolv.conf", "nameserver 127.0.0.53\nsearch corp.example\n");
  write("/run/systemd/resolve/resolv.conf", "nameserver 10.0.0.53\n");
  write("/var/lib/kubelet/config.yaml", "# theirs\npodPidsLimit: 1024\nmaxPods: 9");
  wishes.nofile = 65536;
  converge();
  CHECK(text("/var/lib/kubelet/config.yaml") ==
        "# theirs\npodPidsLimit: 16384\nmaxPods: 9\nresolvConf: /etc/sky-airgap/pod/resolv.conf");
  CHECK_THAT(text("/etc/sky-airgap/pod/resolv.conf"),
             ContainsSubstring("\nnameserver 10.0.0.53\nsearch corp.example\n"));
  CHECK(restarts(kKubeletUnit) == 1);

  fs::remove(root / "var/lib/kubelet/config.yaml");
  undo();
  CHECK(!facts.tree.exists("/var/lib/kubelet/config.yaml"));
}

TEST_CASE_METHOD(PodHost, "k3s: its own files and unit change, and containerd's do not") {
  write("/etc/systemd/system/k3s-agent.service", "");
  write("/etc/rancher/k3s/registries.yaml",
        "mirrors:\n    corp.example:\n        endpoint: [x]\nconfigs: {}\n");
  facts.active_units.insert(kK3sAgentUnit);
  wishes = {.nofile = 65536, .dns = {"10.0.0.1"}};
  converge();
  CHECK(text("/etc/rancher/k3s/registries.yaml") ==
        "mirrors:\n    corp.example:\n        endpoint: [x]\n    k8s.example:\n        endpoint: "
        "[\"http://127.0.0.1:7480\"]\nconfigs: {}\n");
  CHECK_THAT(
      text("/etc/rancher/k3s/config.yaml.d/90-sky-airgap.yaml"),
      ContainsSubstring(
          "pause-image: \"k8s.example/pause:3\"\nresolv-conf: /etc/sky-airgap/pod/resolv.conf\n"));
  CHECK_THAT(text("/etc/systemd/system/k3s-agent.service.d/90-sky-airgap-limits.conf"),
             ContainsSubstring("LimitNOFILE=65536"));
  CHECK(!facts.tree.exists(kConfig));
  CHECK(restarts(kK3sAgentUnit) == 1);
}

TEST_CASE_METHOD(
    PodHost,
    "cluster node: modules and swap change on a machine, and are only checked in a container") {
  const MemberWishes member{
      .address = "10.0.0.11", .pod_cidr = "10.244.0.0/16", .service_cidr = "10.96.0.0/12"};
  const auto script = [&] {
    apply_changes(plan_cluster_node(facts, member, {"eth0"}).changes, Journal{facts.tree}, machine);
    return text("/etc/sky-airgap/network.sh");
  };
  CHECK_THAT(script(), ContainsSubstring("modprobe -a overlay br_netfilter\nswapoff -a\n"));
  facts.in_container = true;
  CHECK_THAT(error_from(script).cause, ContainsSubstring("br_netfilter"));
  write("/proc/sys/net/bridge/bridge-nf-call-iptables", "1");
  CHECK_THAT(script(), !ContainsSubstring("modprobe") && !ContainsSubstring("swapoff"));
  write("/proc/swaps", "Filename\n/dev/sda2\n");
  CHECK_THAT(error_from(script).remedy, ContainsSubstring("failSwapOn"));
}

}  // namespace airgap::test
