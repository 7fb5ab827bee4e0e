#include "settings/containers/cluster_node.hpp"

#include <fmt/format.h>

#include "core/json.hpp"
#include "settings/engine/draft.hpp"
#include "settings/paths.hpp"

namespace airgap {

AIRGAP_JSON_EVERY_FIELD(extern, PodRoute, subnet, via)
AIRGAP_JSON_EVERY_FIELD(extern, MemberWishes, address, pod_cidr, service_cidr, isolate,
                        bridge_network, allows_swap, is_control_plane, ignored_checks, pod_subnet,
                        routes)

namespace {

constexpr const char* kScriptPath = "/etc/sky-airgap/network.sh";

// Forwarding is turned on here and not in sysctl.d, so that it never comes before the rules.
// Protocol 177 marks the routes as ours.
constexpr const char* kScript = R"(set -eu
saved=/run/sky-airgap-forwarding
hooks="mangle:FORWARD filter:FORWARD nat:POSTROUTING"
add_routes() {{
    ip -force -batch - <<ROUTES
{routes}ROUTES
}}
# The kernel drops a link's routes when it goes down, and a network manager those that it did not add.
if [ "$1" = watch ]; then
    ip -4 monitor route | {{
        sleep 1
        add_routes || true
        while read -r event; do
            case $event in Deleted*"proto 177"* | [!D]*"dev {link} "*"proto kernel"*) add_routes || true ;; esac
        done
    }}
    exit 1
fi
if [ "$1" = stop ]; then
    [ ! -e $saved ] || cat $saved >/proc/sys/net/ipv4/ip_forward
    rm -f $saved
    ip route flush proto 177
    for hook in $hooks; do
        iptables -w -t "${{hook%:*}}" -D "${{hook#*:}}" -j SKY-AIRGAP || true
        iptables -w -t "${{hook%:*}}" -F SKY-AIRGAP && iptables -w -t "${{hook%:*}}" -X SKY-AIRGAP
    done
    exit 0
fi
{kernel}iptables-restore -w --noflush <<RULES
*mangle
:SKY-AIRGAP -
{isolation}COMMIT
*filter
:SKY-AIRGAP -
{forwarding}COMMIT
*nat
:SKY-AIRGAP -
{masquerading}COMMIT
RULES
for hook in $hooks; do
    iptables -w -t "${{hook%:*}}" -C "${{hook#*:}}" -j SKY-AIRGAP 2>/dev/null ||
        iptables -w -t "${{hook%:*}}" -A "${{hook#*:}}" -j SKY-AIRGAP
done
[ -e $saved ] || cat /proc/sys/net/ipv4/ip_forward >$saved
echo 1 >/proc/sys/net/bridge/bridge-nf-call-iptables
echo 1 >/proc/sys/net/ipv4/ip_forward
add_routes
)";

// In the mangle table, where no other program's ACCEPT can come first. A port that the cluster or
// Docker publishes stays reachable from the other network, and Docker's containers reach the LAN.
constexpr const char* kIsolation =
    R"(-A SKY-AIRGAP -m conntrack --ctstate ESTABLISHED,RELATED -j RETURN
-A SKY-AIRGAP -i {link} -d {pods} -j RETURN
-A SKY-AIRGAP -i {link} -o {link} -j RETURN
-A SKY-AIRGAP -i {link} -j DROP
-A SKY-AIRGAP -s {pods} -d {pods} -j RETURN
-A SKY-AIRGAP -s {pods} -o {link} -j RETURN
-A SKY-AIRGAP -s {pods} -j DROP
-A SKY-AIRGAP -i cni0 -j DROP
-A SKY-AIRGAP -m conntrack --ctstate DNAT -j RETURN
-A SKY-AIRGAP -i docker0 -j RETURN
-A SKY-AIRGAP -o {link} -j DROP
-A SKY-AIRGAP -d {pods} -j DROP
)";

constexpr const char* kNetworkUnitText = R"([Unit]
Description=Kernel settings, rules and routes of the pod network
Wants=network-online.target {1}
After=network-online.target swap.target
StartLimitIntervalSec=0

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh {0} start
ExecReload=/bin/sh {0} start
ExecStop=/bin/sh {0} stop
Restart=on-failure
RestartSec=2
)";

constexpr const char* kRoutesUnitText = R"([Unit]
Description=Puts back the routes of the pod network
PartOf={network}
After={network}
StartLimitIntervalSec=0

[Service]
ExecStart=/bin/sh {script} watch
Restart=always
RestartSec=2
)";

constexpr const char* kKubeletUnitText = R"([Unit]
Description=Kubernetes node agent
Wants={network} containerd.service {mirror}
After={network} containerd.service {mirror}
ConditionPathExists=/var/lib/kubelet/config.yaml
StartLimitIntervalSec=0

[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart={bin}/kubelet --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf \
  --kubeconfig=/etc/kubernetes/kubelet.conf --config=/var/lib/kubelet/config.yaml $KUBELET_KUBEADM_ARGS
Restart=always
RestartSec=2

[Install]
WantedBy=multi-user.target
)";

// A container shares modules and swap with its host, so there they are only checked.
std::string kernel_commands(const Facts& facts, const MemberWishes& wishes) {
  if (!facts.in_container) {
    return std::string{"modprobe -a overlay br_netfilter\n"} +
           (wishes.allows_swap ? "" : "swapoff -a\n");
  }
  if (!facts.tree.exists("/proc/sys/net/bridge")) {
    throw Error{Code::SettingRefused, "it is a container, and its host has not loaded br_netfilter",
                "run 'modprobe br_netfilter' on the container's host"};
  }
  if (!wishes.allows_swap && lines_of(facts.tree.text("/proc/swaps")).size() > 1) {
    throw Error{Code::SettingRefused, "it is a container, and its host has swap turned on",
                "set kubernetes.patches.kubelet to {failSwapOn: false}"};
  }
  return {};
}

std::string script(const Facts& facts, const MemberWishes& wishes, const PrivateLink& link) {
  // With no default route, the node's own packets to a service would be refused before any rule.
  std::string routes = fmt::format("route replace {} dev {} src {} proto 177\n",
                                   wishes.service_cidr, link.name, wishes.address);
  for (const auto& route : wishes.routes) {
    routes += fmt::format("route replace {} via {} dev {} proto 177\n", route.subnet, route.via,
                          link.name);
  }
  const auto filled = [&](bool wanted, const char* rules) {
    return wanted ? fmt::format(fmt::runtime(rules), fmt::arg("link", link.name),
                                fmt::arg("pods", wishes.pod_cidr))
                  : "";
  };
  return fmt::format(
      fmt::runtime(kScript), fmt::arg("kernel", kernel_commands(facts, wishes)),
      fmt::arg("isolation", filled(wishes.isolate, kIsolation)),
      fmt::arg("forwarding",
               filled(wishes.bridge_network,
                      "-A SKY-AIRGAP -s {pods} -j ACCEPT\n-A SKY-AIRGAP -d {pods} -j ACCEPT\n")),
      fmt::arg("masquerading", filled(wishes.bridge_network,
                                      "-A SKY-AIRGAP -s {pods} ! -d {pods} -j MASQUERADE\n")),
      fmt::arg("routes", routes), fmt::arg("link", link.name));
}

// IP leases are kept under /run, so that a power cut leaks no address.
std::string bridge_config(const MemberWishes& wishes, const PrivateLink& link) {
  const Json bridge{{"type", "bridge"},
                    {"bridge", "cni0"},
                    {"isDefaultGateway", true},
                    {"hairpinMode", true},
                    {"mtu", link.mtu},
                    {"ipam",
                     {{"type", "host-local"},
                      {"subnet", wishes.pod_subnet},
                      {"dataDir", "/run/sky-airgap-ipam"}}}};
  const Json ports{{"type", "portmap"}, {"capabilities", {{"portMappings", true}}}};
  return dump({{"cniVersion", "0.4.0"}, {"name", "sky-airgap"}, {"plugins", {bridge, ports}}}, 2) +
         "\n";
}

void link_unless_taken(const Facts& facts, const fs::path& path, const fs::path& target,
                       Draft& draft) {
  if (!fs::exists(fs::symlink_status(facts.tree.locate(path.parent_path()) / path.filename()))) {
    draft.symlink(path, target);
  }
}

}  // namespace

Plan plan_cluster_node(const Facts& facts, const MemberWishes& wishes, const PrivateLink& link) {
  if (facts.tree.exists("/usr/bin/kubelet")) {
    throw Error{Code::SettingRefused,
                "it has a kubelet from a package, whose unit would overrule ours",
                "remove the packages kubelet and kubeadm there"};
  }
  Draft draft{facts};
  draft.begin_setting("kubernetes");
  for (const char* program : {"kubeadm", "kubectl"}) {
    link_unless_taken(facts, fs::path{"/usr/local/bin"} / program,
                      fs::path{kKubernetesBinDir} / program, draft);
  }
  // Other CNIs put their plugins into the usual folder, so the distribution's are linked into it.
  for (const char* plugin : {"bandwidth", "bridge", "host-local", "loopback", "portmap"}) {
    link_unless_taken(facts, fs::path{kCniPluginDir} / plugin, fs::path{"/usr/lib/cni"} / plugin,
                      draft);
  }
  if (wishes.bridge_network && !wishes.pod_subnet.empty()) {
    draft.file("/etc/cni/net.d/10-sky-airgap.conflist", bridge_config(wishes, link));
  }

  const fs::path units = "/etc/systemd/system";
  const bool new_script = draft.drop_in(kScriptPath, script(facts, wishes, link));
  bool new_units =
      draft.drop_in(units / kPodNetworkUnit,
                    fmt::format(fmt::runtime(kNetworkUnitText), kScriptPath, kPodRoutesUnit));
  new_units |=
      draft.drop_in(units / kPodRoutesUnit,
                    fmt::format(fmt::runtime(kRoutesUnitText), fmt::arg("script", kScriptPath),
                                fmt::arg("network", kPodNetworkUnit)));
  new_units |= draft.drop_in(
      units / kKubeletUnit,
      fmt::format(fmt::runtime(kKubeletUnitText), fmt::arg("network", kPodNetworkUnit),
                  fmt::arg("mirror", kMirrorUnit), fmt::arg("bin", kKubernetesBinDir)));
  draft.symlink(units / "multi-user.target.wants" / kKubeletUnit, units / kKubeletUnit);
  if (new_units) draft.reload_systemd();
  if (!facts.active_units.contains(kPodNetworkUnit)) {
    draft.restart(kPodNetworkUnit);
  } else if (new_script) {
    const Action reload{Verb::Reload, {kPodNetworkUnit}};
    draft.act(reload, reload);
  }
  if (new_script || !facts.active_units.contains(kPodRoutesUnit)) draft.restart(kPodRoutesUnit);
  return std::move(draft).finish();
}

}  // namespace airgap
