#include <fmt/format.h>

#include "core/url.hpp"
#include "settings/containers/container_host.hpp"
#include "settings/settings.hpp"

namespace airgap {

void restart_runtime(const Facts& facts, const std::string& unit, Draft& draft) {
  const Action restart{Verb::RestartRuntime, {unit}};
  if (facts.active_units.contains(unit)) draft.act(restart, restart);
}

void note_hidden_endpoints(const std::string& registry, const Strings& own, const Strings& for_all,
                           const fs::path& file, Draft& draft) {
  for (const auto& endpoint : for_all) {
    if (has(own, endpoint)) continue;
    draft.note(fmt::format("in {}, the entry for {} hides {} of \"*\"; add it there if it is meant",
                           file.string(), registry, redact_credentials(endpoint)));
  }
}

// A pod inherits its limits from the runtime's process, and from nowhere else.
void plan_runtime_unit(const Facts& facts, const Wishes& wishes, Draft& draft) {
  const std::string unit = runtime_to_configure(facts, wishes);
  if (unit.empty()) {
    if (const std::string other = unsupported_runtime_of(facts.tree); !other.empty()) {
      draft.note(other +
                 " is unsupported, and is left untouched: its pods get no mirror, limit, "
                 "proxy or DNS server from us");
    }
    return;
  }
  const auto drop_in = [&](const char* name) {
    return fmt::format("/etc/systemd/system/{}.d/90-sky-airgap-{}.conf", unit, name);
  };
  const auto configure = [&](const char* name, const std::string& body) {
    // With any other KillMode, the restart would kill the running pods.
    if (draft.drop_in(drop_in(name), "[Service]\nKillMode=process\n" + body)) {
      draft.reload_systemd();
      restart_runtime(facts, unit, draft);
    }
  };
  for (const auto& [setting, name] : {std::pair{"nofile", "limits"}, {"proxy", "proxy"}}) {
    if (has(wishes.turned_off, setting) && facts.tree.exists(drop_in(name))) configure(name, "");
  }
  if (wishes.nofile) {
    configure("limits", fmt::format("LimitNOFILE={}\nLimitNPROC=infinity\nTasksMax=infinity\n",
                                    *wishes.nofile));
  }
  if (wishes.proxy) {
    Strings direct = direct_hosts_of_node(facts, wishes);
    for (const auto& theirs : unit_variables(facts.tree, unit)) {
      if (theirs.line.is_ours() || theirs.from_environment_file) continue;
      if (lower(theirs.name) == "no_proxy") {
        for (const auto& entry : proxy_exceptions_in(theirs.value)) add_once(direct, entry);
      } else if (lower(theirs.name).ends_with("_proxy") && theirs.value != *wishes.proxy &&
                 (theirs.line.file.extension() != ".conf" ||
                  theirs.line.file.filename() < kRuntimeProxyDropInName)) {
        draft.note(fmt::format("settings.proxy replaces {} of {}", redact_credentials(theirs.value),
                               theirs.line.place()));
      }
    }
    std::string body;
    for (const auto& [name, value] : proxy_variables(*wishes.proxy, direct)) {
      body += fmt::format("Environment=\"{}={}\"\n", name, replace_all(value, "%", "%%"));
    }
    configure("proxy", body);
  }
}

}  // namespace airgap
