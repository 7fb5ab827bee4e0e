#include <fmt/format.h>

#include "core/url.hpp"
#include "embedded/kPodPrepareScript.hpp"
#include "embedded/kPodStartScript.hpp"
#include "settings/containers/container_host.hpp"
#include "settings/paths.hpp"
#include "settings/settings.hpp"

namespace airgap {

// Pods mount these files from their node. Unlike environment variables, files also work for apt
// under sudo.
void plan_pod_clients(const Facts& facts, const Wishes& wishes, Draft& draft) {
  if (!facts.offer || wishes.address.empty() || runtime_to_configure(facts, wishes).empty()) return;
  const fs::path folder = kPodFilesDir;
  const std::string mirror = "http://" + host_and_port(wishes.address, wishes.mirror_port);
  draft.drop_in(folder / "pip.conf",
                fmt::format("[global]\nindex-url = {}/pypi/simple/\ntrusted-host = {}\n", mirror,
                            wishes.address));

  // The baked image names each of the bundle's suites by http://, whatever its upstream is.
  Offer offer = *facts.offer;
  for (const auto& suite : offer.apt_suites) {
    const auto url = Url::parse("http:/" + suite.mirror_path.substr(4));
    if (url && !contains(url->host, ":")) add_once(offer.apt_hosts, url->host);
  }
  std::string apt = apt_options(offer, wishes, mirror);
  if (wishes.proxy) apt += apt_proxy_options(*wishes.proxy);
  // A task's apt-get may start while SkyPilot's own still runs in the background.
  draft.drop_in(folder / "apt.conf", apt + "DPkg::Lock::Timeout \"300\";\n");

  if (offer.conda_channels.empty()) {
    draft.remove(folder / "condarc");
  } else {
    draft.drop_in(folder / "condarc",
                  conda_options(offer, wishes, mirror) + "notify_outdated_conda: false\n");
  }
  draft.drop_in(folder / "start.sh", kPodStartScript);
  draft.drop_in(folder / "prepare.sh", kPodPrepareScript);
}

}  // namespace airgap
