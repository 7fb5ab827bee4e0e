#include <fmt/format.h>

#include "core/error.hpp"
#include "settings/settings.hpp"

namespace airgap {

void raise_kernel_values(const Facts& facts, const std::map<std::string, std::uint64_t>& least,
                         const fs::path& drop_in, Draft& draft) {
  const std::string written = facts.tree.text(drop_in);
  std::string body;
  for (const auto& [key, limit] : least) {
    const auto known = facts.kernel.find(key);
    if (known == facts.kernel.end() || known->second < limit) {
      body += fmt::format("{} = {}\n", key, limit);
      if (known != facts.kernel.end()) draft.kernel_value(key, limit);
      continue;
    }
    // It may be high enough only because of our line, which the next boot needs again.
    for (const auto& line : lines_of(written)) {
      if (line.starts_with(key + " =")) body += line + "\n";
    }
  }
  if (!body.empty()) draft.drop_in(drop_in, body);
}

void plan_nofile(const Facts& facts, const Wishes& wishes, Draft& draft) {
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
    // Without CAP_SYS_RESOURCE a login gets no more than sshd has. Open sessions survive this.
    if (!facts.can_raise_limits && facts.active_units.contains(kSshUnit)) draft.restart(kSshUnit);
  }
}

}  // namespace airgap
