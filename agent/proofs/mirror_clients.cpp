#include <fmt/format.h>
#include <unistd.h>

#include "agent/cluster/cri.hpp"
#include "agent/cluster/pods.hpp"
#include "agent/doctor/probes.hpp"
#include "agent/proofs/proofs.hpp"
#include "agent/setup/certificates.hpp"
#include "agent/setup/gather.hpp"
#include "agent/store/content.hpp"
#include "core/process.hpp"
#include "core/proxy_settings.hpp"
#include "core/url.hpp"
#include "settings/containers/container_host.hpp"
#include "settings/containers/containerd_config.hpp"
#include "settings/containers/rancher.hpp"
#include "settings/paths.hpp"
#include "wheelhouse/mirror/proof_image.hpp"

namespace airgap {
namespace {

bool prove_mirror_answers(Prover& prover, const MirrorConfig& config) {
  Strings addresses = config.addresses;
  std::ranges::copy(config.pod_addresses.value_or(Strings{}), std::back_inserter(addresses));
  for (const auto& address : addresses) {
    if (mirror_health({address, config.port}).starts_with("ok ")) continue;
    prover.proofs.findings.push_back(
        {Check::Mirror, Layer::Service, "mirror-down",
         fmt::format("the mirror does not answer at {}", Endpoint{address, config.port}.text()),
         "run 'sky-airgap node setup', which starts it; 'journalctl -u sky-airgap-mirror' there "
         "says why it ended"});
    return false;
  }
  prover.proofs.findings.push_back({Check::Mirror, Layer::Service});
  return true;
}

// Asks as a pod does, and trusts what a pod trusts.
void prove_certificates(Prover& prover, const MirrorConfig& config, const Strings& origins) {
  for (const auto& [id, hosts] : config.https.value_or(MirrorHttps{}).certificates) {
    for (const auto& origin : origins) {
      const auto url = Url::parse(origin);
      if (!url || url->scheme != "https" || !has(hosts, url->host)) continue;
      const std::string fault = fault_of_certificate(id, *url, config.port);
      if (fault.empty()) break;
      prover.proofs.findings.push_back(
          {Check::Mirror, Layer::Service, "mirror-not-trusted",
           fmt::format("pods would not accept the mirror for {}: {}", origin, fault),
           fmt::format("delete {} there, and run 'sky-airgap node setup'", authority_path(id))});
      return;
    }
  }
}

// Empty when the machine has no pip.
Variables pip_configuration(const Login& login) {
  const std::string python = fs::exists("/usr/lib/python3/dist-packages/pip")
                                 ? "/usr/bin/python3"
                                 : fmt::format("{}/bin/python", kPythonRuntimePath);
  if (!fs::exists(python)) return {};
  Command pip{.argv = {python, "-I", "-B", "-m", "pip", "config", "list"},
              .environment = {login.variables.begin(), login.variables.end()},
              .inherit_environment = false,
              .timeout = std::chrono::seconds{60}};
  pip.environment["HOME"] = "/nonexistent";  // Skip per-user config: it may name another index.
  return variables_in(lines_of(run(pip).out));
}

void prove_pip(Prover& prover, const Login& login) {
  const Variables config = pip_configuration(login);
  if (config.empty()) return prover.judge_by_files(Subject::Pip);
  const auto in_force = [&](const std::string& key) {
    std::string value;
    for (const char* section : {"global.", "install.", ":env:."}) {
      if (config.contains(section + key)) value = config.at(section + key);
    }
    return value;
  };
  if (!in_force("proxy").empty() || proxy_settings_in(login.variables).swallows("127.0.0.1")) {
    return prover.fail(Subject::Pip, "pip asks a proxy for the mirror at 127.0.0.1",
                       "add 127.0.0.1 to no_proxy there");
  }
  const std::string index = in_force("index-url");
  const bool has_no_index = has({"1", "true", "yes", "on"}, lower(in_force("no-index")));
  if (!has_no_index && trim(index, "/") == trim(python_index_url(prover.wishes), "/"))
    return prover.pass(Subject::Pip);
  prover.fail(Subject::Pip,
              fmt::format("pip uses {}, not the mirror",
                          has_no_index ? "no index" : "'" + redact_credentials(index) + "'"),
              "see 'pip config debug' there");
}

void prove_apt(Prover& prover) {
  constexpr const char* kKey = "Acquire::http::Proxy::127.0.0.1";
  const std::string proxy =
      variables_in(lines_of(output_or_nothing({"apt-config", "shell", "proxy", kKey})))["proxy"];
  if (proxy == "DIRECT") return prover.pass(Subject::Apt);
  const Tree& tree = prover.facts.tree;
  for (const ConfigLine& line : config_lines(tree, paths_matching(tree, "/etc/apt/apt.conf.d/*"))) {
    if (!line.is_ours() && contains(lower(line.text), lower(kKey)))
      prover.add_rival(Subject::Apt, line);
  }
  prover.fail(Subject::Apt, "apt does not ask the mirror directly", "see 'apt-config dump' there");
}

// Empty when the pull arrived at the mirror; else what the runtime said.
std::string fault_of_pull(const CriImages& runtime, const std::string& registry) try {
  const std::string image = fmt::format("{}/{}:{}", registry, ProofImage::kRepository, ::getpid());
  const std::string id = runtime.pull(image);
  runtime.remove(image);
  return id == ProofImage::get().id ? "" : "it got another image, " + id;
} catch (const Error& error) {
  return error.cause;
}

void prove_pulls(Prover& prover, std::uint16_t mirror_port) {
  const Tree& tree = prover.facts.tree;
  const std::string unit = runtime_to_configure(prover.facts, prover.wishes);
  const Strings registries = prover.facts.offer.value_or(Offer{}).registries;
  const auto rancher = Rancher::on(tree);
  if (unit.empty() || registries.empty() || (!rancher && ContainerdConfig{tree}.disables_cri()))
    return;
  const std::string config_path =
      fmt::format("/v2/{}/blobs/{}", ProofImage::kRepository, ProofImage::get().id);
  if (!prover.facts.active_units.contains(unit)) {
    prover.proofs.notes.push_back("no pull was tried, as " + unit + " does not run");
    return;
  }
  if (http_get({"127.0.0.1", mirror_port}, config_path, std::chrono::seconds{5}) !=
      ProofImage::get().config) {
    prover.proofs.notes.emplace_back("no pull was tried, as the mirror is an earlier release's");
    return;
  }
  const CriImages runtime{cri_socket_of(tree)};
  for (const auto& registry : registries) {
    // The runtime may have just started, and another run may have removed the same image.
    std::string fault;
    holds_within(std::chrono::seconds{20}, [&] {
      fault = fault_of_pull(runtime, registry);
      return fault.empty() || contains(fault, "resolve");
    });
    if (fault.empty()) continue;
    const fs::path decides =
        rancher ? rancher->registries_file() : ContainerdConfig{tree}.deciding_file();
    return prover.fail(
        Subject::Images,
        fmt::format("a pull from {} does not arrive at the mirror, under {}: {}", registry,
                    decides.string(), redact_credentials(fault)),
        fmt::format("restart {} there, and see its journal and the registry's hosts.toml", unit));
  }
  prover.pass(Subject::Images);
}

}  // namespace

void prove_mirror(Prover& prover, const Login& login) {
  const auto config = installed_mirror_config(prover.facts.tree);
  if (!config || !prove_mirror_answers(prover, *config) || !prover.facts.offer) return;
  const Offer& offer = *prover.facts.offer;
  prove_certificates(prover, *config, offer.origins.value_or(Strings{}));
  if (!prover.wishes.is_head && offer.python_index) {
    prove_pip(prover, login);
    prover.judge_by_files(Subject::Uv);
  }
  if (!prover.wishes.is_head && !offer.apt_suites.empty()) prove_apt(prover);
  prove_pulls(prover, config->port);
}

}  // namespace airgap
