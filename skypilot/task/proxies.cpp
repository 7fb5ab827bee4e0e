// Lines that would lead a client past the mirror, under mirror_https.
#include <fmt/format.h>

#include "skypilot/task/programs.hpp"

namespace airgap {

std::optional<std::string> why_variable_hides_mirror(const TaskScan& scan, const std::string& name,
                                                     const std::string& value) {
  if (!scan.terms.mirror_https) return {};
  // As in HTTPS_PROXY=$https_proxy, or PIP_CERT=$SSL_CERT_FILE.
  const std::string source = has_shell_gap(value) ? lower(first_shell_gap(value)) : "";
  if (is_listed(source, "$https_proxy $ssl_cert_file $requests_ca_bundle")) return {};
  if (lower(name) == "https_proxy" || (lower(name) == "no_proxy" && value == "*"))
    return fmt::format("the pod's own {} leads to the mirror, and this takes that away", name);
  if (value.empty()) return {};
  if (is_listed(lower(name), "http_proxy all_proxy pip_proxy"))
    return fmt::format("{} sends requests for the mirror to a proxy", name);
  // The pod adds its authorities to the system's file too.
  if (is_listed(name,
                "SSL_CERT_FILE REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO "
                "NODE_EXTRA_CA_CERTS PIP_CERT") &&
      value != "/etc/ssl/certs/ca-certificates.crt") {
    return fmt::format("with this {}, clients do not trust the mirror", name);
  }
  return {};
}

void check_task_variable(TaskScan& scan, const TaskCall& line, const std::string& name,
                         const std::string& value) {
  if (const auto why = why_variable_hides_mirror(scan, name, value))
    scan.report.advise(line, *why, "drop the line, or only this variable if the line does more");
}

void check_client_settings(TaskScan& scan, const TaskCall& call) {
  if (!scan.terms.mirror_https) return;
  for (const auto& argument : call.arguments) {
    const std::string key = lower(argument.text.substr(0, argument.text.find('=')));
    if (key == "--unset") return;
    if (is_listed(key,
                  "http.proxy http.sslcainfo global.proxy global.cert proxy_servers.http "
                  "proxy_servers.https"))
      scan.report.advise(call, fmt::format("with {}, it does not reach or trust the mirror", key),
                         "drop that setting");
  }
}

void check_client_options(TaskScan& scan, const TaskCall& call, const TaskOptions& options,
                          std::string_view names) {
  if (!scan.terms.mirror_https) return;
  for (const auto& option : options.named) {
    if (!option.is(names)) continue;
    scan.report.advise(call,
                       fmt::format("with {}, it does not reach or trust the mirror", option.name),
                       "drop that option");
  }
}

}  // namespace airgap
