// What leads a pod to the mirror in the place of its bundle's origins, under mirror_https.
#include <fmt/format.h>

#include "core/proxy_settings.hpp"
#include "core/url.hpp"
#include "embedded/kPodHttpsScript.hpp"
#include "embedded/kPodPythonScript.hpp"
#include "embedded/kPodTrustScript.hpp"
#include "settings/containers/container_host.hpp"
#include "settings/neighbours/config_files.hpp"
#include "settings/paths.hpp"
#include "settings/settings.hpp"

namespace airgap {
namespace {

Strings direct_hosts_of_pods(const Facts& facts, const Wishes& wishes,
                             const Strings& origin_hosts) {
  Strings direct = direct_hosts_of_node(facts, wishes);
  std::erase_if(direct, is_ipv6_range);
  if (wishes.proxy) return direct;
  // With no proxy behind it, the mirror would only refuse what a pod can reach on the LAN.
  for (const char* range : {"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"})
    add_once(direct, range);
  for (const char* domain : {".local", ".internal"}) {
    if (std::ranges::none_of(origin_hosts,
                             [&](const auto& host) { return host.ends_with(domain); }))
      add_once(direct, domain);
  }
  return direct;
}

std::string pod_https_conf(const Facts& facts, const Wishes& wishes, const Strings& origins,
                           Draft& draft) {
  Strings hosts, plain_hosts;
  for (const auto& origin : origins) {
    const Url url = Url::parse(origin).value_or(Url{});
    add_once(hosts, url.host);
    if (url.scheme == "http") add_once(plain_hosts, url.host);
  }
  const Strings direct = direct_hosts_of_pods(facts, wishes, hosts);
  const ProxySettings settings{"the mirror", {direct}};
  std::erase_if(plain_hosts, [&](const auto& host) { return !settings.swallows(host); });
  for (const auto& host : hosts) {
    if (!settings.swallows(host))
      draft.note(fmt::format("pods ask {} itself and not the mirror, as no_proxy covers it", host));
  }
  return fmt::format("node='{}'\nmirror='http://{}'\ndirect_hosts='{}'\nplain_hosts='{}'\n",
                     wishes.address, host_and_port(wishes.address, wishes.mirror_port),
                     join(direct, ","), join(plain_hosts, " "));
}

}  // namespace

void plan_pod_https(const Facts& facts, const Wishes& wishes, Draft& draft) {
  if (!facts.offer || wishes.address.empty() || runtime_to_configure(facts, wishes).empty()) return;
  const fs::path folder = kPodFilesDir;
  const Offer& offer = *facts.offer;
  Strings pythons;
  if (offer.origins) {
    for (const auto& version : offer.conda_pythons) pythons.push_back("python" + version);
    draft.drop_in(folder / "https.conf", pod_https_conf(facts, wishes, *offer.origins, draft));
    draft.drop_in(folder / "trust.sh", kPodTrustScript);
    draft.drop_in(folder / "https.sh", kPodHttpsScript);  // Last, as pods start to use it at once.
  } else {
    for (const char* name : {"https.sh", "trust.sh", "https.conf"}) draft.remove(folder / name);
  }
  for (const auto& name : pythons) draft.file(folder / "bin" / name, kPodPythonScript, 0755);
  for (const auto& path : paths_matching(facts.tree, folder / "bin/python*")) {
    if (!has(pythons, path.filename().native())) draft.remove(path);
  }
}

}  // namespace airgap
