#include "agent/proofs/proofs.hpp"

#include <fmt/format.h>

#include "agent/cluster/pods.hpp"
#include "agent/setup/gather.hpp"
#include "core/process.hpp"
#include "core/proxy_settings.hpp"
#include "core/url.hpp"
#include "settings/containers/container_host.hpp"
#include "settings/settings.hpp"

namespace airgap {
namespace {

void judge_file_limit(Prover& prover, Subject subject, const std::string& who,
                      const std::optional<FileLimit>& felt, const std::string& hint) {
  const std::uint64_t wished = prover.wishes.nofile.value_or(0);
  if (felt && felt->soft >= wished) return prover.pass(subject);
  prover.fail(subject,
              felt ? fmt::format("{} gets an open-file limit of {} (hard: {}), not {}", who,
                                 felt->soft, felt->hard, wished)
                   : fmt::format("the open-file limit of {} could not be read", who),
              hint);
}

// The unit of the runtime that this setup configures; empty if there is none or it is not running.
std::string running_runtime(const Prover& prover) {
  const std::string unit = runtime_to_configure(prover.facts, prover.wishes);
  return prover.facts.active_units.contains(unit) ? unit : "";
}

// The start-up files of an interactive shell are scripts, so only a shell can tell what they do.
Variables variables_after_profile(const Variables& login) {
  Command shell{.argv = {"bash", "--noprofile", "--norc", "-c", ". /etc/profile >&2; exec env"},
                .environment = {login.begin(), login.end()},
                .inherit_environment = false,
                .timeout = std::chrono::seconds{30}};
  shell.environment["HOME"] = "/nonexistent";
  return variables_in(lines_of(run(shell).out));
}

void prove_apt_proxy(Prover& prover) {
  const Variables found = variables_in(lines_of(output_or_nothing(
      {"apt-config", "shell", "http", "Acquire::http::Proxy", "https", "Acquire::https::Proxy"})));
  for (const auto& [scheme, proxy] : found) {
    if (trim(proxy, "/") == trim(prover.wishes.proxy.value_or(""), "/")) continue;
    return prover.fail(Subject::AptProxy,
                       fmt::format("apt's proxy for {} is '{}'", scheme, redact_credentials(proxy)),
                       "see 'apt-config dump' there");
  }
}

}  // namespace

Variables service_environment() {
  return variables_in(lines_of(output_or_nothing({"systemctl", "show-environment"})));
}

void prove_limits(Prover& prover, const Login& login) {
  if (!prover.facts.in_container) {
    for (const auto& [key, least] : inotify_limits_to_raise(prover.facts.tree, prover.wishes)) {
      const std::uint64_t value = prover.facts.kernel.at(key);
      if (value >= least) continue;
      prover.fail(Subject::Inotify, fmt::format("{} is {}, not {}", key, value, least),
                  "look for a program that sets it");
    }
    prover.judge_by_files(Subject::Inotify);  // For the next boot.
  }
  if (!prover.wishes.nofile) return;
  judge_file_limit(prover, Subject::LoginLimit, "a login as " + login.user, login.limit,
                   "look for ulimit in the shell's start-up files, and for 'UsePAM no' in "
                   "sshd_config");
  prover.proofs.service_limit = limit_of_new_service();
  judge_file_limit(prover, Subject::ServiceLimit, "a new systemd service",
                   prover.proofs.service_limit, "see 'systemctl show -p DefaultLimitNOFILE' there");
  prover.judge_by_files(Subject::KernelLimit);
  if (const std::string unit = running_runtime(prover); !unit.empty()) {
    judge_file_limit(prover, Subject::RuntimeLimit, "the container runtime, and so each new pod,",
                     runtime_limit(), "see 'systemctl cat " + unit + "' there");
  }
}

void prove_proxy(Prover& prover, const Login& login) {
  if (!prover.wishes.proxy) return;
  if (!prover.wishes.is_head) {
    prover.judge_proxy(Subject::LoginProxy, prover.has_rival(Subject::LoginProxy)
                                                ? variables_after_profile(login.variables)
                                                : login.variables);
    prover.judge_proxy(Subject::ServiceProxy, service_environment());
    prove_apt_proxy(prover);
  }
  if (running_runtime(prover).empty()) return;
  if (const auto variables = runtime_environment())
    prover.judge_proxy(Subject::RuntimeProxy, *variables);
}

void prove_settings(Prover& prover, const Login& login) {
  prove_limits(prover, login);
  prove_proxy(prover, login);
  if (!prover.wishes.is_head) {
    prove_names(prover);
    prove_time_source(prover);
  }
  prove_pod_resolver(prover);
  prove_mirror(prover, login);
  prover.judge_runtime_support();
}

}  // namespace airgap
