#include "settings/clients/mirror_service.hpp"

#include <fmt/format.h>

#include "core/address.hpp"
#include "core/json.hpp"
#include "settings/clients/mirror_https.hpp"
#include "settings/containers/container_host.hpp"
#include "settings/containers/rancher.hpp"
#include "settings/paths.hpp"
#include "settings/settings.hpp"

namespace airgap {

AIRGAP_JSON_FIELDS(MirrorHttps, certificates, plain_ports, proxy, pod_ranges)
AIRGAP_JSON_FIELDS(MirrorConfig, store_dir, generation, addresses, port, proxy, pod_addresses,
                   pod_ranges, https)

namespace {

constexpr int kMirrorConfigFormat = 1;

// systemd opens the log as root, so the service's user needs no write access anywhere.
constexpr const char* kUnitText = R"([Unit]
Description=sky-airgap package mirror
RequiresMountsFor={store_dir} {state_dir}
StartLimitIntervalSec=0

[Service]
ExecStart={agent} mirror {config}
StandardOutput=append:{miss_log}
StandardError=journal
Restart=always
RestartSec=2
LimitNOFILE=8192
DynamicUser=yes
CapabilityBoundingSet=
{for_https}RestrictAddressFamilies=AF_INET AF_INET6 AF_UNIX AF_NETLINK

[Install]
WantedBy=multi-user.target
)";

// Pods look for their mirror at status.hostIP, which a cluster may have on another network.
void serve_pods_at_host_ip(const Facts& facts, const Wishes& wishes, MirrorConfig& config) {
  if (!is_cluster_member(facts.tree) || is_built_by_us(facts.tree)) return;
  Strings addresses = wishes.host_ips;
  Strings ranges = wishes.cluster_ranges;
  // When the control plane is down or left out, keep the values that it reported before.
  const Json earlier = Json::parse(facts.tree.text(kMirrorConfigPath), nullptr, false);
  if (wishes.host_ips.empty() && earlier.contains("pod_addresses")) {
    addresses = earlier.value("pod_addresses", Strings{});
    ranges = earlier.value("pod_ranges", ranges);
  }
  std::erase_if(addresses, [&](const auto& address) { return !has(facts.addresses, address); });
  const auto rancher = Rancher::on(facts.tree);
  const auto stated = rancher ? rancher->option("node-ip") : kubelet_flag(facts.tree, "--node-ip");
  for (const auto& address : split(stated.value_or(ConfigLine{}).text, ',')) {
    if (is_address(address) && address != "::" && address != "0.0.0.0")
      add_once(addresses, address);
  }
  std::erase_if(addresses, [&](const auto& address) { return has(config.addresses, address); });
  if (addresses.empty()) return;
  config.pod_addresses = addresses;
  config.pod_ranges = ranges;
}

// Empty when it is absent or damaged.
MirrorConfig earlier_mirror_config(const Tree& tree) try {
  return MirrorConfig::parse(tree.text(kMirrorConfigPath));
} catch (const Error&) {
  return {};
}

// A reload cannot change the sockets, and we can detect its end only by a new generation.
bool can_reload(const MirrorConfig& now, const MirrorConfig& next) {
  return now.generation != next.generation && now.addresses == next.addresses &&
         now.port == next.port && now.pod_addresses == next.pod_addresses &&
         now.pod_ranges == next.pod_ranges && now.plain_ports() == next.plain_ports();
}

}  // namespace

MirrorConfig MirrorConfig::parse(std::string_view text) try {
  const Json json = Json::parse(text);
  require_format(json, kMirrorConfigFormat, kMirrorConfigPath);
  return json.get<MirrorConfig>();
} catch (const Json::exception& error) {
  throw Error{Code::ServiceFailed,
              fmt::format("{} is not valid: {}", kMirrorConfigPath, error.what()),
              "run 'sky-airgap node setup' to write it again"};
}

bool MirrorConfig::admits(const std::string& own_address, const std::string& client) const {
  // A pod on the host's network comes from the node's own address.
  if (has(addresses, own_address) || client == own_address) return true;
  return std::ranges::any_of(pod_ranges.value_or(Strings{}), [&](const std::string& text) {
    const auto range = AddressRange::parse(text);
    // Skip a range with the node's own address: it would also admit other hosts on that network.
    return range && range->covers(client) && !range->covers(own_address);
  });
}

void plan_mirror_service(const Facts& facts, const Wishes& wishes, Draft& draft) {
  if (!facts.offer) return;
  MirrorConfig config{wishes.store_dir,
                      facts.offer->generation,
                      {"127.0.0.1"},
                      wishes.mirror_port,
                      wishes.is_head ? std::nullopt : wishes.proxy};
  if (!wishes.address.empty() && !is_loopback(wishes.address)) {
    config.addresses.push_back(wishes.address);
  }
  serve_pods_at_host_ip(facts, wishes, config);
  const MirrorConfig earlier = earlier_mirror_config(facts.tree);
  const bool new_key = plan_mirror_https(facts, wishes, earlier, config, draft);
  Json json = config;
  json["format"] = kMirrorConfigFormat;
  const bool new_config = draft.file(kMirrorConfigPath, dump(json, 2) + "\n");

  const fs::path unit = fs::path{"/etc/systemd/system"} / kMirrorUnit;
  const bool new_unit = draft.drop_in(
      unit, fmt::format(fmt::runtime(kUnitText), fmt::arg("store_dir", wishes.store_dir),
                        fmt::arg("state_dir", kStateDir), fmt::arg("agent", facts.offer->agent),
                        fmt::arg("config", kMirrorConfigPath), fmt::arg("miss_log", kMissLogPath),
                        fmt::arg("for_https", unit_lines_for_https(config))));
  if (new_unit) draft.reload_systemd();
  draft.symlink(fs::path{"/etc/systemd/system/multi-user.target.wants"} / kMirrorUnit, unit);

  const bool running = facts.active_units.contains(kMirrorUnit);
  if (!new_config && !new_unit && !new_key && running && !facts.mirror_is_stuck) return;
  Action start{Verb::StartMirror};
  if (running && !new_unit && !facts.mirror_is_stuck && can_reload(earlier, config))
    start.arguments = {kInPlace};
  draft.act(start, running ? start : Action{Verb::Stop, {kMirrorUnit}});
}

}  // namespace airgap
