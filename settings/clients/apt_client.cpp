#include <fmt/format.h>

#include "core/url.hpp"
#include "settings/neighbours/config_files.hpp"
#include "settings/paths.hpp"
#include "settings/settings.hpp"

namespace airgap {
namespace {

// The daily upgrade asks for every update in the indexes, which must not be logged as misses. The
// mirror knows it by "non-interactive" in the User-Agent, which Ubuntu's apt adds by itself.
void mark_apt_timers(const Facts& facts, Draft& draft) {
  constexpr const char* kTimerOptions = "/etc/sky-airgap/apt-timer.conf";
  Strings units{"apt-daily.service", "apt-daily-upgrade.service"};
  std::erase_if(units, [&](const auto& unit) { return unit_file_of(facts.tree, unit).empty(); });
  if (units.empty()) return;
  draft.drop_in(kTimerOptions,
                "Acquire::http::User-Agent \"Debian APT-HTTP/1.3 non-interactive\";\n");
  for (const auto& unit : units) {
    if (draft.drop_in("/etc/systemd/system/" + unit + ".d/90-sky-airgap.conf",
                      fmt::format("[Service]\nEnvironment=APT_CONFIG={}\n", kTimerOptions)))
      draft.reload_systemd();
  }
}

}  // namespace

// A signed index lists files that a bundle does not carry, and apt fails on each that it tries.
// A bundle also outlives its indexes' expiry dates. Signatures are still checked.
std::string apt_options(const Offer& offer, const Wishes& wishes, const std::string& mirror) {
  std::string text =
      "Acquire::Check-Valid-Until \"false\";\nAcquire::PDiffs \"false\";\n"
      "#clear Acquire::Languages;\nAcquire::Languages \"none\";\n"
      "Acquire::http::Proxy::127.0.0.1 \"DIRECT\";\n";
  for (const char* target :
       {"CNF", "Contents-deb", "DEP-11", "DEP-11-icons-small", "DEP-11-icons", "DEP-11-icons-hidpi",
        "DEP-11-icons-large", "DEP-11-icons-large-hidpi"}) {
    text += fmt::format("Acquire::IndexTargets::deb::{}::DefaultEnabled \"false\";\n", target);
  }
  if (!wishes.proxy) {
    text += "APT::Install-Recommends \"false\";\nAcquire::Retries::Delay \"false\";\n";
  }
  // A system's own sources keep working when they name a host that the bundle was made from.
  for (const auto& host : offer.apt_hosts) {
    text += fmt::format("Acquire::http::Proxy::{} \"{}\";\n", host, mirror);
  }
  return text;
}

void plan_apt_client(const Facts& facts, const Wishes& wishes, Draft& draft) {
  constexpr const char* kOptionsPath = "/etc/apt/apt.conf.d/99sky-airgap-mirror";
  if (!facts.offer) return;
  if (facts.offer->apt_suites.empty()) {
    draft.remove(kOptionsPath);
    if (draft.remove(kAptSourcesPath)) draft.act({Verb::RefreshApt}, Action{Verb::RefreshApt});
    return;
  }
  std::string sources;
  std::set<std::string> linked;
  for (const auto& suite : facts.offer->apt_suites) {
    sources += fmt::format("\nTypes: deb\nURIs: {}{}\nSuites: {}\nArchitectures: {}\n",
                           mirror_url(wishes), percent_encode_path(suite.mirror_path), suite.suite,
                           facts.offer->apt_architecture);
    if (!suite.components.empty()) {
      sources += fmt::format("Components: {}\n", join(suite.components, " "));
    }
    if (suite.keyring.empty()) {
      sources += "Trusted: yes\n";
      continue;
    }
    // apt tells a keyring's format by the end of its name.
    const std::string keyring =
        fmt::format("/etc/sky-airgap/keyrings/{}.gpg",
                    fs::path{suite.keyring}.filename().string().substr(0, 12));
    if (linked.insert(keyring).second) draft.symlink(keyring, suite.keyring);
    sources += fmt::format("Signed-By: {}\n", keyring);
  }
  draft.drop_in(kOptionsPath, apt_options(*facts.offer, wishes, mirror_url(wishes)));
  mark_apt_timers(facts, draft);
  if (draft.drop_in(kAptSourcesPath, sources) || draft.will_change(kMirrorConfigPath)) {
    draft.act({Verb::RefreshApt}, Action{Verb::RefreshApt});
  }
}

}  // namespace airgap
