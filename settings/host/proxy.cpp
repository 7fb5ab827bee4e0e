#include "settings/host/proxy.hpp"

#include <fmt/format.h>

#include "core/address.hpp"
#include "core/error.hpp"
#include "core/proxy_settings.hpp"
#include "settings/containers/container_host.hpp"
#include "settings/engine/block.hpp"
#include "settings/settings.hpp"

namespace airgap {

Strings direct_hosts(const std::vector<Peer>& peers, const Wishes& wishes) {
  Strings hosts{"localhost", "127.0.0.1", "0.0.0.0"};
  const auto add = [&](const std::string& host) {
    if (!host.empty()) add_once(hosts, host);
  };
  add(wishes.head);
  for (const auto& peer : peers) {
    add(peer.address);
    for (const auto& name : peer.names) add(name);
  }
  add(wishes.address);
  for (const auto& entry : wishes.no_proxy) add(entry);
  for (const auto& range : wishes.cluster_ranges) add(range);
  add(".svc");
  add(".cluster.local");
  return hosts;
}

Strings proxy_exceptions_in(const std::string& no_proxy) {
  Strings entries = words_of(replace_all(no_proxy, ",", " "));
  std::erase_if(entries,
                [](const auto& entry) { return entry == "*" || !is_word(entry, "-._:/*"); });
  return entries;
}

Strings direct_hosts_of_node(const Facts& facts, const Wishes& wishes) {
  Strings hosts = direct_hosts(known_peers(facts, wishes), wishes);
  for (const auto& server : api_servers_of(facts.tree)) add_once(hosts, server);
  for (const auto& [name, value] :
       variables_in(lines_of(without_block(facts.tree.text("/etc/environment"))))) {
    if (lower(name) != "no_proxy") continue;
    for (const auto& entry : proxy_exceptions_in(value)) add_once(hosts, entry);
  }
  return hosts;
}

std::vector<std::pair<std::string, std::string>> proxy_variables(const std::string& proxy,
                                                                 const Strings& direct) {
  const std::string no_proxy = join(direct, ",");
  // pam_env stops reading the file at a line beyond its buffer of 8192 bytes.
  constexpr std::size_t kMaxValueBytes = 8000;
  if (no_proxy.size() > kMaxValueBytes) {
    throw Error{Code::SettingRefused,
                fmt::format("no_proxy would be {} bytes long, and logins take at most {}",
                            no_proxy.size(), kMaxValueBytes),
                "split the nodes over several config files, or leave out settings.proxy"};
  }
  // Clients differ on which letter case wins, so both get the same value.
  return {{"http_proxy", proxy},  {"HTTP_PROXY", proxy},  {"https_proxy", proxy},
          {"HTTPS_PROXY", proxy}, {"no_proxy", no_proxy}, {"NO_PROXY", no_proxy}};
}

std::string apt_proxy_options(const std::string& proxy) {
  return fmt::format("Acquire::http::Proxy \"{0}\";\nAcquire::https::Proxy \"{0}\";\n", proxy);
}

void plan_proxy(const Facts& facts, const Wishes& wishes, Draft& draft) {
  if (!wishes.proxy) {
    if (!facts.tree.exists(kServiceProxyDropIn)) return;
    if (has(wishes.turned_off, "proxy")) {
      if (!wishes.head_apt.empty())
        draft.note(
            "SkyPilot's pods keep the proxy until you delete its variables from "
            "~/.sky/config.yaml");
    } else if (facts.offer) {
      draft.note(
          "an earlier setup's proxy stays for logins, services and apt, but the mirror no longer "
          "uses it; 'proxy: false' takes it away");
    }
    return;
  }
  Strings direct = direct_hosts_of_node(facts, wishes);
  std::erase_if(direct, [&](const std::string& entry) {
    if (!is_ipv6_range(entry)) return false;
    draft.note(fmt::format(
        "no_proxy leaves out {} for logins and services, as an IPv6 range breaks clients such as "
        "httpx; list its hosts one by one",
        entry));
    return true;
  });
  Strings names;
  std::string login;
  std::string services = "[Manager]\n";
  for (const auto& [name, value] : proxy_variables(*wishes.proxy, direct)) {
    names.push_back(name);
    login += fmt::format("{}=\"{}\"\n", name, value);
    services += fmt::format("DefaultEnvironment=\"{}={}\"\n", name, replace_all(value, "%", "%%"));
  }
  // The last assignment wins, so the block moves below any that was added since.
  draft.edit("/etc/environment", [&](const std::string& text) {
    const std::string in_place = with_block(text, login);
    const bool overruled =
        contains(lower(in_place.substr(in_place.find(login) + login.size())), "_proxy=");
    return overruled ? with_block(without_block(text), login) : in_place;
  });
  draft.drop_in("/etc/sudoers.d/90-sky-airgap-proxy",
                fmt::format("Defaults env_keep += \"{}\"\n", join(names, " ")), 0440);
  if (draft.drop_in(kServiceProxyDropIn, services)) {
    draft.reload_systemd();
  }

  std::string apt = apt_proxy_options(*wishes.proxy);
  for (const auto& host : direct) {
    if (contains(host, ":") || !(is_address(host) || is_host_name(host))) continue;
    apt += fmt::format(
        "Acquire::http::Proxy::{0} \"DIRECT\";\nAcquire::https::Proxy::{0} \"DIRECT\";\n", host);
  }
  draft.drop_in(kAptProxyDropIn, apt);
}

}  // namespace airgap
