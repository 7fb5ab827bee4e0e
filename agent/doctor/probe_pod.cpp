#include "agent/doctor/probe_pod.hpp"

#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <future>

#include "agent/doctor/probes.hpp"
#include "agent/setup/gather.hpp"
#include "core/files.hpp"
#include "core/interrupt.hpp"
#include "core/json.hpp"
#include "core/url.hpp"
#include "settings/containers/container_host.hpp"
#include "settings/neighbours/firewall_rule.hpp"
#include "wheelhouse/mirror/http_server.hpp"

namespace airgap {
namespace {

using namespace std::chrono_literals;
constexpr std::size_t kIpAndUdpHeaderBytes = 28;

bool answers(const std::string& address) {
  return http_get({address, kProbePort}, "/", 1s) == "probe";
}

// Uses UDP. TCP would hide a small MTU: it adapts, or a virtual link passes oversized segments.
bool echoes(const std::string& address, std::size_t packet_bytes) try {
  const Fd socket = connect_to({address, kProbePort}, Protocol::Udp, 300ms);
  const int never_fragment = IP_PMTUDISC_DO;
  ::setsockopt(socket.get(), IPPROTO_IP, IP_MTU_DISCOVER, &never_fragment, sizeof never_fragment);
  const std::string payload(packet_bytes - kIpAndUdpHeaderBytes, 'x');
  std::vector<char> buffer(65536);
  for (int attempt = 0; attempt < 3; ++attempt) {
    if (send_all(socket.get(), payload) && receive_some(socket.get(), buffer) == payload)
      return true;
  }
  return false;
} catch (const Error&) {
  return false;
}

Findings reach(const ProbeOrder::Other& other) {
  if (!holds_within(2s, [&] { return answers(other.pod_address); })) {
    return {
        {Check::Pods, Layer::Pod, "no-pod-traffic", "its pods cannot reach pods on ",
         "check 'ip route', 'sysctl net.ipv4.ip_forward' and the firewall's FORWARD rules on both",
         other.node}};
  }
  const std::size_t mtu =
      parse_number(trim(read_file_if_present("/sys/class/net/eth0/mtu").value_or("")))
          .value_or(1500);
  Findings findings{{.check = Check::Pods, .layer = Layer::Pod, .peer = other.node},
                    {.check = Check::Services, .layer = Layer::Pod, .peer = other.node}};
  if (!echoes(other.pod_address, mtu)) {
    findings[0] =
        echoes(other.pod_address, 576)
            ? Finding{Check::Pods,
                      Layer::Pod,
                      "small-mtu",
                      fmt::format("small packets pass, but not the pod's full {} bytes, to ", mtu),
                      "give the pod network an MTU that every link and switch port between them "
                      "takes",
                      other.node}
            : Finding{Check::Pods,
                      Layer::Pod,
                      "no-udp",
                      "TCP passes, but not UDP, which DNS needs, to pods on ",
                      "check the firewalls' rules for UDP",
                      other.node};
  }
  // A new service takes a moment to reach every node's rules.
  if (!holds_within(6s, [&] { return answers(other.service_address); })) {
    findings[1] = {Check::Services,
                   Layer::Pod,
                   "no-service-traffic",
                   "its pods reach pods, but not their service, on ",
                   "check kube-proxy on this node, and 'sysctl net.bridge.bridge-nf-call-iptables'",
                   other.node};
  }
  return findings;
}

Finding try_cluster_dns() {
  const std::string config = read_file_if_present("/etc/resolv.conf").value_or("");
  const Strings servers = name_servers_in(config);
  std::string name = "kubernetes.default.svc.cluster.local";
  for (const auto& word : words_of(config)) {
    if (word.starts_with("svc.")) name = "kubernetes.default." + word;
  }
  if (!servers.empty() && look_up_at({servers[0], kDnsPort}, name)) return {Check::Dns, Layer::Pod};
  return {Check::Dns, Layer::Pod, "cluster-dns-down", "a pod cannot resolve " + name,
          "see 'kubectl -n kube-system logs -l k8s-app=kube-dns'; \"Loop detected\" means a "
          "loopback resolver on that pod's node"};
}

Findings try_server(Check check, const Endpoint& server, void (*probe)(const Endpoint&)) try {
  probe(server);
  return {{check, Layer::Pod}};
} catch (const Error& error) {
  return {{check, Layer::Pod, fmt::format("{}-not-reached", name_of(check)),
           "from a pod, " + error.cause,
           fmt::format("let the pods through that machine's firewall, as with '{}', and check that "
                       "the node masquerades its pods' traffic",
                       rule_that_opens("ufw", server,
                                       probe == probe_dns ? Protocol::Udp : Protocol::Tcp))}};
}

Findings try_url(Check check, const std::string& text, void (*probe)(const Endpoint&)) {
  const auto url = Url::parse(text);
  return url ? try_server(check, {url->host, url->port_or_default()}, probe) : Findings{};
}

Findings carry_out(const ProbeOrder& order) {
  std::vector<std::future<Findings>> attempts;
  const auto attempt = [&](std::function<Findings()> body) {
    attempts.push_back(std::async(std::launch::async, std::move(body)));
  };
  attempt([] { return Findings{try_cluster_dns()}; });
  for (const auto& server : order.dns)
    attempt([&] { return try_server(Check::Dns, {server, kDnsPort}, probe_dns); });
  attempt([&] { return try_url(Check::Mirror, order.mirror, probe_mirror); });
  attempt([&] { return try_url(Check::Proxy, order.proxy, probe_proxy); });
  for (const auto& other : order.others) attempt([&] { return reach(other); });

  Findings findings{
      judge_limit(Layer::Pod, limit_of_process("self").value_or(FileLimit{}), order.nofile)};
  for (auto& result : attempts) std::ranges::move(result.get(), std::back_inserter(findings));
  return findings;
}

void echo_until_interrupted() {
  const Fd socket{::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  const sockaddr_in any{.sin_family = AF_INET, .sin_port = htons(kProbePort)};
  check_errno(::bind(socket.get(), reinterpret_cast<const sockaddr*>(&any), sizeof any),
              "listen on", "UDP");
  set_socket_timeout(socket.get(), 100ms);
  for (std::vector<char> buffer(65536); !interrupted();) {
    sockaddr sender{};
    socklen_t size = sizeof sender;
    const ssize_t count = ::recvfrom(socket.get(), buffer.data(), buffer.size(), 0, &sender, &size);
    if (count > 0)
      ::sendto(socket.get(), buffer.data(), static_cast<std::size_t>(count), 0, &sender, size);
  }
}

}  // namespace

void run_probe_pod(const std::string& token) {
  catch_interrupts();
  const HttpServer server{
      {{"0.0.0.0", kProbePort}}, [&](const HttpRequest& request) -> HttpReply {
        if (request.target == "/") return {.text = "probe"};
        const auto order =
            Json::parse(from_hex(request.target.substr(1)).value_or("")).get<ProbeOrder>();
        if (order.token != token) return {.status = 403};
        return {.text = dump(carry_out(order))};
      }};
  echo_until_interrupted();
}

Findings order_probe_pod(const std::string& pod_address, const ProbeOrder& order) {
  if (holds_within(3s, [&] { return answers(pod_address); })) {
    const Json reply = Json::parse(
        http_get({pod_address, kProbePort}, "/" + to_hex(dump(order)), 30s), nullptr, false);
    if (reply.is_array()) return reply.get<Findings>();
  }
  return {{Check::Pods, Layer::Pod, "own-pod-unreachable",
           "the node cannot reach its own pod, at " + pod_address,
           "check the CNI plugin, and the firewall's INPUT and OUTPUT rules there"}};
}

}  // namespace airgap
