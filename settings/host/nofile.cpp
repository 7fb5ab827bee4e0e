#include <fmt/format.h>

#include "core/error.hpp"
#include "core/proxy_settings.hpp"
#include "settings/settings.hpp"

namespace airgap {

void raise_kernel_values(const Facts& facts, const std::map<std::string, std::uint64_t>& least,
                         const fs::path& drop_in, Draft& draft) {
  constexpr std::uint64_t kBootNrOpen = 1048576;
  auto written = variables_in(lines_of(facts.tree.text(drop_in)));
  std::string body;
  for (const auto& [key, limit] : least) {
    const auto known = facts.kernel.find(key);
    // Keep our existing line: the value may be high enough only because of it.
    std::uint64_t value = parse_number(written[key]).value_or(0);
    if (known == facts.kernel.end() || known->second < limit) {
      value = limit;
      if (known != facts.kernel.end()) draft.kernel_value(key, limit);
    } else if (key == "fs.nr_open" && value < limit && limit > kBootNrOpen) {
      value = known->second;  // A rollback leaves it raised, but only until the next boot.
    }
    if (value > 0) body += fmt::format("{} = {}\n", key, value);
  }
  if (!body.empty()) draft.drop_in(drop_in, body);
}

void plan_nofile(const Facts& facts, const Wishes& wishes, Draft& draft) {
  // Without CAP_SYS_RESOURCE a login inherits sshd's limit. Open sessions survive sshd's restart.
  const auto renew_sshd = [&] {
    if (!facts.can_raise_limits && facts.active_units.contains(kSshUnit)) draft.restart(kSshUnit);
  };
  if (has(wishes.turned_off, "nofile") && facts.tree.exists(kLimitsDropIn)) renew_sshd();
  if (!wishes.nofile) return;
  const std::uint64_t limit = *wishes.nofile;
  if (limit > facts.nofile_ceiling) {
    throw Error{Code::LimitNotGranted,
                fmt::format("settings.nofile is {}, but this machine can grant at most {}", limit,
                            facts.nofile_ceiling),
                fmt::format("set nofile to {} or less{}", facts.nofile_ceiling,
                            facts.in_container ? ", or raise the container's own limit" : "")};
  }
  std::map<std::string, std::uint64_t> ceilings{{"fs.nr_open", limit}};
  if (facts.kernel.contains("fs.file-max")) ceilings["fs.file-max"] = limit;
  raise_kernel_values(facts, ceilings, kSysctlDropIn, draft);

  // pam_limits does not count root under "*".
  draft.drop_in(kLimitsDropIn, fmt::format("* soft nofile {0}\n* hard nofile {0}\n"
                                           "root soft nofile {0}\nroot hard nofile {0}\n",
                                           limit));

  // Ray starts a few dozen threads for each worker, and systemd counts each as a task.
  const std::string manager =
      fmt::format("[Manager]\nDefaultLimitNOFILE={0}:{0}\nDefaultTasksMax=infinity\n", limit);
  draft.drop_in("/etc/systemd/user.conf.d/90-sky-airgap-limits.conf", manager);
  if (draft.drop_in("/etc/systemd/system/user-.slice.d/90-sky-airgap.conf",
                    "[Slice]\nTasksMax=infinity\n")) {
    draft.reload_systemd();
  }
  if (draft.drop_in("/etc/systemd/system.conf.d/90-sky-airgap-limits.conf", manager)) {
    draft.reload_systemd();
    renew_sshd();
  }
}

}  // namespace airgap
