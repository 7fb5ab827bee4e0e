#include "settings/clients/mirror_https.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "core/digest.hpp"
#include "core/error.hpp"
#include "core/url.hpp"
#include "settings/containers/container_host.hpp"
#include "settings/paths.hpp"

namespace airgap {
namespace {

Action issuing(const std::string& id, Strings hosts) {
  hosts.insert(hosts.begin(), id);
  return {Verb::IssueCertificate, std::move(hosts)};
}

// A running pod may trust only the earlier authorities, so their hosts keep their certificates.
bool plan_certificates(const Facts& facts, const Strings& origins, MirrorHttps& https,
                       Draft& draft) {
  if (!facts.tree.exists(kTlsDir))
    draft.entry(kTlsDir, Entry{Entry::Kind::Folder, "", 0700, ::geteuid(), ::getegid()});
  draft.folder(kTlsKeysDir);
  draft.folder(kPodFilesDir);
  bool issues = false;
  Strings covered;
  for (const auto& [id, hosts] : https.certificates) {
    covered.insert(covered.end(), hosts.begin(), hosts.end());
    if (facts.tree.exists(authority_path(id)) && facts.tree.exists(identity_path(id))) continue;
    draft.act_on_files(issuing(id, hosts), std::nullopt);
    issues = true;
  }
  Strings hosts;
  for (const auto& origin : origins) {
    const auto url = Url::parse(origin);
    if (url && url->scheme == "https" && !has(covered, url->host)) add_once(hosts, url->host);
  }
  if (hosts.empty()) return issues;
  const std::string id = Digest::of(join(hosts, " ")).short_hex();
  draft.act_on_files(issuing(id, hosts), Action{Verb::RemoveCertificate, {id}});
  https.certificates[id] = hosts;
  return true;
}

// http_proxy in a pod would catch probes and replicas too. So a pod resolves each plain origin to
// its node, where the mirror listens on that origin's port.
std::vector<std::uint16_t> plan_plain_ports(const Facts& facts, const Wishes& wishes,
                                            const Strings& origins, const MirrorConfig& earlier,
                                            Draft& draft) {
  if (wishes.address.empty() || runtime_to_configure(facts, wishes).empty()) return {};
  const std::vector<std::uint16_t> held = earlier.plain_ports();
  std::set<std::uint16_t> ports;
  for (const auto& origin : origins) {
    const auto url = Url::parse(origin);
    if (!url || url->scheme != "http" || url->port_or_default() == wishes.mirror_port) continue;
    const Endpoint listener{wishes.address, url->port_or_default()};
    const bool is_ours =
        facts.active_units.contains(kMirrorUnit) && std::ranges::count(held, listener.port) > 0;
    if (is_ours || !facts.answers(listener)) {
      ports.insert(listener.port);
      continue;
    }
    const std::string cause =
        fmt::format("pods there cannot fetch from {}, as another program listens on {}", origin,
                    listener.text());
    // A head often runs a web server, and seldom a task.
    if (!wishes.is_head)
      throw Error{Code::SettingRefused, cause,
                  "stop that program, or use that origin's https:// URL"};
    draft.note(cause);
  }
  return {ports.begin(), ports.end()};
}

}  // namespace

bool plan_mirror_https(const Facts& facts, const Wishes& wishes, const MirrorConfig& earlier,
                       MirrorConfig& config, Draft& draft) {
  MirrorHttps https = earlier.https.value_or(MirrorHttps{});
  if (!facts.offer || !facts.offer->origins) {
    for (const auto& [id, hosts] : https.certificates)
      draft.act_on_files({Verb::RemoveCertificate, {id}}, issuing(id, hosts));
    return false;
  }
  const Strings& origins = *facts.offer->origins;
  const bool issues = plan_certificates(facts, origins, https, draft);
  https.plain_ports = plan_plain_ports(facts, wishes, origins, earlier, draft);
  https.proxy = wishes.proxy;
  // When the control plane is down or left out, keep the ranges that it reported before.
  if (!wishes.cluster_ranges.empty()) https.pod_ranges = wishes.cluster_ranges;
  config.https = https;
  return issues;
}

std::string unit_lines_for_https(const MirrorConfig& config) {
  if (!config.https) return {};
  std::string lines = fmt::format("BindReadOnlyPaths=-{}:{}\n", kTlsKeysDir, kTlsDir);
  if (!config.https->plain_ports.empty())
    lines +=
        "CapabilityBoundingSet=CAP_NET_BIND_SERVICE\nAmbientCapabilities=CAP_NET_BIND_SERVICE\n";
  return lines;
}

}  // namespace airgap
