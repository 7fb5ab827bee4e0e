// Nodes on which other programs and people have settings of their own.
#include <sys/xattr.h>

#include <catch2/generators/catch_generators.hpp>

#include "settings/clients/mirror_service.hpp"
#include "settings/containers/container_host.hpp"
#include "settings/containers/rancher.hpp"
#include "settings/neighbours/toml_text.hpp"
#include "tests/settings/pod_host.hpp"
#include "yaml/value.hpp"

namespace airgap::test {
namespace {

constexpr const char* kHostsToml = "/etc/containerd/certs.d/k8s.example/hosts.toml";
constexpr const char* kMirror = "http://127.0.0.1:7480";
constexpr const char* kRegistries = "/etc/rancher/k3s/registries.yaml";

Strings endpoints_in(const std::string& text, const char* registry) {
  const YamlValue root = YamlValue::parse(decode_text(text), "registries.yaml");
  Strings endpoints;
  for (const YamlValue* item : root["mirrors"][registry]["endpoint"].items())
    endpoints.push_back(item->text());
  return endpoints;
}

}  // namespace

TEST_CASE_METHOD(PodHost, "containerd: the last import with a CRI table gets our keys") {
  const std::string main = "version = 2\nimports = [\"conf.d/*.toml\"]\n";
  write(kConfig, main);
  const char* nvidia = "/etc/containerd/conf.d/99-nvidia.toml";
  write(nvidia,
        "[plugins.\"io.containerd.grpc.v1.cri\".containerd.runtimes.nvidia]\n"
        "runtime_type = \"io.containerd.runc.v2\"\n");
  write("/etc/containerd/conf.d/zz-metrics.toml", "[metrics]\naddress = \"\"\n");
  const auto original = snapshot();
  wishes.builds_cluster = true;
  converge();
  const TomlText import{text(nvidia)};
  CHECK(import.string_at({"plugins", "io.containerd.grpc.v1.cri", "registry", "config_path"}) ==
        "/etc/containerd/certs.d");
  CHECK(import.is_true({"plugins", "io.containerd.grpc.v1.cri", "containerd", "runtimes", "nvidia",
                        "options", "SystemdCgroup"}));
  CHECK(text(kConfig) == main);
  undo();
  CHECK(snapshot() == original);
}

TEST_CASE_METHOD(PodHost, "containerd: a version that is newer than ours asks for an upgrade") {
  write(kConfig, "version = 5\n");
  CHECK(error_from([&] { plan(); }).remedy == "upgrade sky-airgap");
}

TEST_CASE_METHOD(PodHost,
                 "containerd: the mirror is the only server just where no other is known") {
  bool is_only = false;
  SECTION("with nothing else") { is_only = true; }
  SECTION("not with a proxy of its own") {
    write("/etc/systemd/system/containerd.service.d/http-proxy.conf",
          "[Service]\nEnvironment=\"HTTPS_PROXY=http://proxy.example:3128\"\n");
  }
  SECTION("not when the registry has once answered") {
    facts.answers = [](const Endpoint& at) { return at.text() == "k8s.example:443"; };
    converge();
    facts.answers = [](const Endpoint&) { return false; };
  }
  SECTION("not beside its certificates, which the file must then name") {
    for (const char* name : {"ca.crt", "me.cert", "me.key"})
      write_file(root / "etc/containerd/certs.d/k8s.example" / name, "");
    converge();
    CHECK(TomlText{text(kHostsToml)}.strings_at({"ca"}) ==
          Strings{"/etc/containerd/certs.d/k8s.example/ca.crt"});
    CHECK_THAT(text(kHostsToml), ContainsSubstring("me.cert\", \"/etc/containerd/certs.d/"));
  }
  converge();
  CHECK(TomlText{text(kHostsToml)}.has({"server"}) == is_only);
}

TEST_CASE_METHOD(PodHost, "k3s: the mirror comes first, however registries.yaml is written") {
  const auto [before, theirs] = GENERATE(table<std::string, Strings>({
      {"", {}},
      {"mirrors:\n  k8s.example:\n", {}},
      {"mirrors:\n  k8s.example:\n    endpoint:\n      - https://a.example\n",
       {"https://a.example"}},
      {"\"mirrors\":\n  'k8s.example':\n    \"endpoint\": [https://a.example]\n",
       {"https://a.example"}},
      {"mirrors:\n  k8s.example: {endpoint: [https://a.example]} # ours\n", {"https://a.example"}},
      {"  mirrors:\n    other.example:\n      endpoint: [x]\n  configs: {}\n", {}},
      {"---\r\nmirrors:\r\n  \"*\":\r\n    endpoint:\r\n    - https://all.example\r\n",
       {"https://all.example"}},
      {R"({"mirrors": {"k8s.example": {"endpoint": ["https://a.example"]}}})",
       {"https://a.example"}},
      // As the first release left it, with the key twice.
      {"mirrors:\n# BEGIN sky-airgap\n  \"k8s.example\":\n    endpoint: "
       "[\"http://127.0.0.1:7480\"]\n"
       "# END sky-airgap\n  k8s.example: {endpoint: [https://a.example]}\n",
       {"https://a.example"}},
  }));
  CAPTURE(before);
  write("/etc/systemd/system/k3s.service", "");
  write(kRegistries, before);
  converge();
  Strings wanted = theirs;
  wanted.insert(wanted.begin(), kMirror);
  CHECK(endpoints_in(text(kRegistries), "k8s.example") == wanted);
  CHECK(faults().empty());
  undo();
  CHECK(text(kRegistries) == before);
}

TEST_CASE_METHOD(PodHost, "k3s: what overrules us is named, and so is what we overrule") {
  write("/etc/systemd/system/k3s.service",
        "[Service]\nEnvironmentFile=-/etc/systemd/system/%N.service.env\n"
        "ExecStart=/usr/local/bin/k3s \\\n    server \\\n\t'--service-cidr' \\\n\t'10.7.0.0/16' "
        "\\\n\n");
  wishes = {.proxy = "http://10.0.0.1:3128", .dns = {"10.0.0.1"}};
  SECTION("a proxy in its environment file") {
    write("/etc/systemd/system/k3s.service.env",
          "K3S_TOKEN=t\nHTTP_PROXY='http://me:secret@old.example'\n");
    converge();
    CHECK_THAT(faults(), ContainsSubstring("k3s.service.env:2 overrules settings.proxy") &&
                             !ContainsSubstring("secret"));
  }
  SECTION("an earlier drop-in, whose exceptions stay") {
    write(
        "/etc/systemd/system/k3s.service.d/10-proxy.conf",
        "[Service]\nEnvironment=HTTP_PROXY=http://old.example \"NO_PROXY=a.example, b.example\"\n");
    converge();
    CHECK(faults().empty());
    CHECK_THAT(
        notes(),
        ContainsSubstring(
            "replaces http://old.example of /etc/systemd/system/k3s.service.d/10-proxy.conf:2"));
    CHECK_THAT(unit_environment(facts.tree, kK3sUnit)["NO_PROXY"],
               ContainsSubstring(",a.example,b.example"));
  }
  SECTION("its default runtime, ranges and resolver, in config.yaml.d") {
    write("/usr/bin/nvidia-container-runtime", "");
    write("/etc/rancher/k3s/config.yaml", "cluster-cidr: 10.1.0.0/16\n");
    write("/etc/rancher/k3s/config.yaml.d/10-site.yaml",
          "default-runtime: crun\ncluster-cidr: [10.5.0.0/16]\n");
    write("/etc/rancher/k3s/config.yaml.d/99-site.yml", "resolv-conf: /etc/other.conf\n");
    converge();
    CHECK_THAT(text("/etc/rancher/k3s/config.yaml.d/90-sky-airgap.yaml"),
               !ContainsSubstring("default-runtime"));
    CHECK_THAT(notes(), ContainsSubstring("10-site.yaml:1 sets default-runtime to crun"));
    CHECK_THAT(faults(), ContainsSubstring("99-site.yml:1 overrules settings.dns"));
    const auto k3s = Rancher::on(facts.tree);
    CHECK((k3s && k3s->option_or("cluster-cidr", "") == "10.5.0.0/16"));
    CHECK((k3s && k3s->option_or("service-cidr", "") == "10.7.0.0/16"));
  }
  SECTION("a resolver that it passes to the kubelet") {
    write("/etc/rancher/k3s/config.yaml", "kubelet-arg: [v=2, resolv-conf=/etc/other.conf]\n");
    CHECK_THAT(faults(), ContainsSubstring("config.yaml:1 overrules settings.dns"));
  }
  SECTION("an endpoint that \"*\" has got since we copied it") {
    write(kRegistries, "mirrors:\n  '*': {endpoint: [old]}\n");
    converge();
    write(kRegistries, replace_all(text(kRegistries), "[old]}", "[new]}"));
    CHECK_THAT(notes(), ContainsSubstring("the entry for k8s.example hides new"));
  }
  SECTION("a registry stays reachable when default endpoints are off") {
    write("/etc/rancher/k3s/config.yaml", "disable-default-registry-endpoint: true\n");
    converge();
    CHECK(endpoints_in(text(kRegistries), "k8s.example") ==
          Strings{kMirror, "https://k8s.example"});
  }
  SECTION("a rewrite, which the mirror would get too") {
    const std::string theirs =
        "mirrors:\n  '*':\n    endpoint: [x]\n    rewrite: {'(.*)': 'cache/$1'}\n";
    write(kRegistries, theirs);
    converge();
    CHECK(text(kRegistries) == theirs);
    CHECK_THAT(faults(), ContainsSubstring("registries.yaml:4 overrules the mirror"));
  }
}

TEST_CASE_METHOD(PodHost, "RKE2: it is set up as k3s is, and no cluster is built over it") {
  for (const char* unit : {kRke2ServerUnit, kRke2AgentUnit})
    write_file(root / "usr/local/lib/systemd/system" / unit, "");
  write("/etc/systemd/system/multi-user.target.wants/rke2-agent.service", "");
  write("/etc/rancher/rke2/config.yaml", "server: https://vip.example:9345\n");
  facts.active_units.insert(kRke2AgentUnit);
  wishes = {.proxy = "http://10.0.0.1:3128", .builds_cluster = true};
  converge();
  CHECK(endpoints_in(text("/etc/rancher/rke2/registries.yaml"), "k8s.example") == Strings{kMirror});
  CHECK_THAT(unit_environment(facts.tree, kRke2AgentUnit)["NO_PROXY"],
             ContainsSubstring("vip.example"));
  CHECK(restarts(kRke2AgentUnit) == 1);
  CHECK(!joins_our_cluster(facts, wishes));
  CHECK(!facts.tree.exists(kConfig));
}

TEST_CASE_METHOD(PodHost, "runtimes: one that we do not support is named, and left untouched") {
  const auto [name, path, content] = GENERATE(table<std::string, std::string, std::string>({
      {"CRI-O", "/var/lib/kubelet/config.yaml",
       "containerRuntimeEndpoint: unix:///run/crio/crio.sock"},
      {"cri-dockerd", "/var/lib/kubelet/kubeadm-flags.env",
       "KUBELET_KUBEADM_ARGS=\"--container-runtime-endpoint=unix:///run/cri-dockerd.sock -v=2\""},
      {"cri-dockerd", "/etc/systemd/system/k3s.service",
       "ExecStart=/usr/local/bin/k3s server --docker"},
      {"MicroK8s", "/var/snap/microk8s/current/args/kubelet", ""},
  }));
  write("/etc/kubernetes/kubelet.conf", "");
  write(path.c_str(), content);
  wishes = {.nofile = 65536, .dns = {"10.0.0.1"}, .builds_cluster = true};
  for (const Change& change : plan().changes)
    CHECK(!has({"containerd", "k3s", "kubelet"}, change.setting));
  CHECK_THAT(notes(), ContainsSubstring(name + " is unsupported"));
  CHECK_THAT(faults(), ContainsSubstring(name + " is unsupported"));
}

TEST_CASE_METHOD(PodHost, "kubelet: pods get settings.dns alone, whatever the file's layout") {
  const std::string before =
      GENERATE("resolvConf: /run/systemd/resolve/resolv.conf\n",
               "  \"resolvConf\": '/run/systemd/resolve/resolv.conf' # theirs\n",
               R"({"kind": "KubeletConfiguration"})");
  write("/run/systemd/resolve/resolv.conf", "nameserver 10.0.0.1\nnameserver 192.0.2.53\n");
  write(kUsualKubeletConfig, before);
  wishes.dns = {"10.0.0.1"};
  CHECK_THAT(notes(), ContainsSubstring("CoreDNS must restart"));
  converge();
  CHECK(name_servers_in(facts.tree.text(kubelet_resolver_of(facts.tree))) == wishes.dns);
  CHECK(faults().empty());

  write("/etc/default/kubelet",
        "KUBELET_EXTRA_ARGS=--resolv-conf=/run/systemd/resolve/resolv.conf");
  CHECK_THAT(faults(), ContainsSubstring("/etc/default/kubelet:1 overrules settings.dns"));
}

TEST_CASE_METHOD(PodHost,
                 "proxy: a kubeconfig's server is direct, and only the runtime gets IPv6 ranges") {
  write("/etc/kubernetes/kubelet.conf",
        "clusters:\n- cluster:\n    server: https://192.0.2.10:6443\n");
  wishes = {.proxy = "http://10.0.0.1:3128", .no_proxy = {"fd00::/8"}};
  converge();
  for (const char* file :
       {"/etc/environment", "/etc/systemd/system.conf.d/90-sky-airgap-proxy.conf"})
    CHECK_THAT(text(file), ContainsSubstring(",192.0.2.10") && !ContainsSubstring("fd00"));
  CHECK_THAT(unit_environment(facts.tree, kContainerdUnit)["NO_PROXY"],
             ContainsSubstring("fd00::/8"));
  CHECK_THAT(notes(), ContainsSubstring("leaves out fd00::/8"));
}

TEST_CASE_METHOD(PodHost,
                 "mirror: at the cluster's address on another network, only pods are answered") {
  write("/etc/kubernetes/kubelet.conf", "");
  facts.addresses = {"10.0.0.11", "192.0.2.11"};
  wishes = {.cluster_ranges = {"10.244.0.0/16", "192.0.0.0/16"},
            .host_ips = {"192.0.2.11", "192.0.2.12"},
            .address = "10.0.0.11"};
  converge();
  const MirrorConfig config = MirrorConfig::parse(text("/etc/sky-airgap/mirror.json"));
  CHECK(config.pod_addresses == Strings{"192.0.2.11"});
  CHECK(config.admits("192.0.2.11", "10.244.1.5"));
  CHECK(config.admits("10.0.0.11", "10.0.0.12"));
  CHECK(!config.admits("192.0.2.11", "192.0.2.80"));
  wishes.host_ips = wishes.cluster_ranges = {};  // The control plane is down.
  CHECK(plan().changes.empty());
}

TEST_CASE_METHOD(PodHost,
                 "pip: a proxy of the site's that would be asked for the mirror is named") {
  facts.offer = Offer{.python_index = true};
  write("/etc/environment", "http_proxy=http://old.example\nno_proxy=localhost\n");
  converge();
  CHECK_THAT(faults(), ContainsSubstring("/etc/environment:1 overrules the mirror"));
  write("/etc/environment", "http_proxy=http://old.example\nno_proxy=localhost,127.0.0.1\n");
  CHECK(faults().empty());
  write("/etc/pip.conf", "[global]\nproxy = http://old.example\n");
  converge();
  CHECK_THAT(faults(), ContainsSubstring("/etc/pip.conf:2 overrules the mirror"));
}

TEST_CASE_METHOD(Blade, "hosts: cloud-init's template gets the block where it writes the file") {
  const char* path = "/etc/cloud/templates/hosts.debian.tmpl";
  write_file(facts.tree.locate(path), "## template:jinja\n127.0.1.1 {{fqdn}}\n");
  wish_for_everything();
  set_up();
  CHECK_THAT(text(path), !ContainsSubstring("blade2"));
  write_file(root / "etc/cloud/cloud.cfg.d/99-site.cfg", "manage_etc_hosts: true\n");
  set_up();
  CHECK_THAT(text(path), ContainsSubstring("{{fqdn}}\n# BEGIN sky-airgap\n10.0.0.11 blade1\n"));
}

TEST_CASE_METHOD(Blade, "inotify: a limit is raised for our cluster, and never lowered") {
  facts.kernel["fs.inotify.max_user_instances"] = 128;
  facts.kernel[kInotifyWatches] = 500000;
  CHECK(plan().changes.empty());
  wishes.inotify = true;
  facts.in_container = true;
  CHECK(plan().changes.empty());
  facts.in_container = false;
  set_up();
  CHECK(facts.kernel["fs.inotify.max_user_instances"] == 1024);
  CHECK(facts.kernel[kInotifyWatches] == 500000);
  CHECK_THAT(text("/etc/sysctl.d/90-sky-airgap-inotify.conf"),
             ContainsSubstring("instances = 1024\n") && !ContainsSubstring("watches"));
}

TEST_CASE_METHOD(PodHost, "inotify: a value of the site's is a fault only when the config asks") {
  facts.kernel["fs.inotify.max_user_instances"] = 512;
  write("/etc/sysctl.d/99-sysctl.conf", "fs.inotify.max_user_instances = 512\n");
  wishes.builds_cluster = true;
  converge();
  CHECK(faults().empty());
  CHECK(facts.kernel["fs.inotify.max_user_instances"] == 512);
  wishes.inotify = true;
  converge();
  CHECK_THAT(faults(), ContainsSubstring("99-sysctl.conf:1 overrules settings.inotify"));
}

TEST_CASE_METHOD(PodHost, "kubelet: its files are found by its own flags") {
  write("/etc/systemd/system/kubelet.service",
        "[Service]\nEnvironmentFile=/etc/kubernetes/kubelet.env\nExecStart=/bin/kubelet $ARGS\n");
  write("/etc/kubernetes/kubelet.env",
        "ARGS=\"--config=/etc/k.yaml \\\n--kubeconfig=/etc/node.kubeconfig --config-dir "
        "/etc/k.d\"\n");
  write("/etc/k.yaml", "resolvConf: /run/systemd/resolve/resolv.conf\n");
  write("/etc/node.kubeconfig", "clusters: [{cluster: {server: 'https://vip.example'}}]\n");
  wishes.dns = {"10.0.0.1"};
  converge();
  CHECK(text("/etc/k.yaml") == "resolvConf: /etc/sky-airgap/pod/resolv.conf\n");
  CHECK(api_servers_of(facts.tree) == Strings{"vip.example"});
  write("/etc/k.d/10-dns.conf", "resolvConf: /etc/resolv.conf\n");
  CHECK_THAT(faults(), ContainsSubstring("10-dns.conf:1 overrules settings.dns"));
}

TEST_CASE_METHOD(PodHost,
                 "containerd: the folder and the file that it really reads get the mirror") {
  const std::string registry = "[plugins.\"io.containerd.grpc.v1.cri\".registry";
  write(kConfig,
        "version = 2\nimports = ['/import.toml']\n" + registry + ".mirrors.a]\nendpoint = ['x']\n");
  write("/import.toml", registry + "]\nconfig_path = '/a:/b'\n");
  fs::create_directories(root / "a/k8s.example");
  write("/b/k8s.example/hosts.toml", "ca = 'certs/ca.pem'\n");
  write("/b/k8s.example/certs/ca.pem", "");
  converge();
  CHECK_THAT(text("/import.toml"), !ContainsSubstring("mirrors"));
  const TomlText hosts{text("/a/k8s.example/hosts.toml")};
  CHECK(hosts.keys_in({"host"}) == Strings{kMirror});
  CHECK(hosts.string_at({"ca"}) == "/b/k8s.example/certs/ca.pem");
}

TEST_CASE_METHOD(Blade, "apply: fs.nr_open is not lowered under running programs") {
  wishes.nofile = 2000000;
  set_up();
  CHECK_THAT(join(undo().notes, ""), ContainsSubstring("fs.nr_open stays at 2000000"));
  CHECK(facts.kernel["fs.nr_open"] == 2000000);
  CHECK(!facts.tree.exists("/etc/sysctl.d/90-sky-airgap.conf"));
  set_up();  // The next boot needs the line, though the kernel has the value now.
  CHECK_THAT(text("/etc/sysctl.d/90-sky-airgap.conf"), ContainsSubstring("fs.nr_open = 2000000\n"));
  CHECK(plan().changes.empty());
}

TEST_CASE_METHOD(Blade, "apply: an ACL and other attributes outlast an edit and its rollback") {
  const fs::path file = root / "etc/hosts";
  // user::rw- user:7:r-- group::r-- mask::r-- other::r--
  const std::map<std::string, std::string> attributes{
      {"user.owner", "site"},
      {"system.posix_acl_access", from_hex("0200000001000600ffffffff020004000700000004000400fffffff"
                                           "f10000400ffffffff20000400ffffffff")
                                      .value_or("")}};
  for (const auto& [name, value] : attributes) {
    if (::setxattr(file.c_str(), name.c_str(), value.data(), value.size(), 0) != 0)
      SKIP("the temporary folder's file system does not take " + name);
  }
  const auto check_attributes = [&] {
    for (const auto& [name, value] : attributes) {
      std::string found(value.size(), '\0');
      CHECK(::getxattr(file.c_str(), name.c_str(), found.data(), found.size()) > 0);
      CHECK(found == value);
    }
  };
  wish_for_everything();
  set_up();
  REQUIRE(contains(text("/etc/hosts"), "blade2"));
  check_attributes();
  undo();
  check_attributes();
}

}  // namespace airgap::test
