#include <fmt/format.h>

#include "settings/container_host.hpp"
#include "settings/settings.hpp"

namespace airgap {

void restart_runtime(const Facts& facts, const std::string& unit, Draft& draft) {
  const Action restart{Verb::RestartRuntime, {unit}};
  if (facts.active_units.contains(unit)) draft.act(restart, restart);
}

// A pod inherits its limits from the runtime's process, and from nowhere else.
void plan_runtime_unit(const Facts& facts, const Wishes& wishes, Draft& draft) {
  const std::string unit = runtime_to_configure(facts, wishes);
  if (unit.empty()) return;
  const auto configure = [&](const char* name, const std::string& body) {
    // With any other KillMode, the restart would take the running pods along.
    if (draft.drop_in(fmt::format("/etc/systemd/system/{}.d/90-sky-airgap-{}.conf", unit, name),
                      "[Service]\nKillMode=process\n" + body)) {
      draft.reload_systemd();
      restart_runtime(facts, unit, draft);
    }
  };
  if (wishes.nofile) {
    configure("limits", fmt::format("LimitNOFILE={}\nLimitNPROC=infinity\nTasksMax=infinity\n",
                                    *wishes.nofile));
  }
  if (wishes.proxy) {
    std::string body;
    for (const auto& [name, value] : proxy_variables(facts, wishes)) {
      body += fmt::format("Environment=\"{}={}\"\n", name, replace_all(value, "%", "%%"));
    }
    configure("proxy", body);
  }
}

}  // namespace airgap
