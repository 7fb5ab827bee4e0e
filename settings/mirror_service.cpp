#include "settings/mirror_service.hpp"

#include <fmt/format.h>

#include "core/address.hpp"
#include "core/json.hpp"
#include "settings/paths.hpp"
#include "settings/settings.hpp"

namespace airgap {

AIRGAP_JSON_FIELDS(MirrorConfig, store_dir, generation, addresses, port, proxy)

namespace {

constexpr int kMirrorConfigFormat = 1;

// systemd opens the log as root, so the service's user may write nowhere at all.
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
RestrictAddressFamilies=AF_INET AF_INET6 AF_UNIX AF_NETLINK

[Install]
WantedBy=multi-user.target
)";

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
  Json json = config;
  json["format"] = kMirrorConfigFormat;
  const bool new_config = draft.file(kMirrorConfigPath, dump(json, 2) + "\n");

  const fs::path unit = fs::path{"/etc/systemd/system"} / kMirrorUnit;
  const bool new_unit = draft.drop_in(
      unit, fmt::format(fmt::runtime(kUnitText), fmt::arg("store_dir", wishes.store_dir),
                        fmt::arg("state_dir", kStateDir), fmt::arg("agent", facts.offer->agent),
                        fmt::arg("config", kMirrorConfigPath), fmt::arg("miss_log", kMissLogPath)));
  if (new_unit) draft.reload_systemd();
  draft.symlink(fs::path{"/etc/systemd/system/multi-user.target.wants"} / kMirrorUnit, unit);

  const bool running = facts.active_units.contains(kMirrorUnit);
  if (new_config || new_unit || !running) {
    draft.act({Verb::StartMirror},
              running ? Action{Verb::StartMirror} : Action{Verb::Stop, {kMirrorUnit}});
  }
}

}  // namespace airgap
