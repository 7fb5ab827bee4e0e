#include <fmt/format.h>

#include "core/error.hpp"
#include "settings/neighbours/config_files.hpp"
#include "settings/settings.hpp"

namespace airgap {
namespace {

constexpr const char* kChronyConf = "/etc/chrony/chrony.conf";
constexpr const char* kIgnoreAuthentication = "authselectmode ignore";

// A daemon that is yet to be installed reads our file when its package starts it.
void start_anew(const Facts& facts, const std::string& unit, bool changed, Draft& draft) {
  if (changed || !facts.active_units.contains(unit)) draft.restart(unit);
}

// If chrony has an authenticated source, by default it follows no other, even when that source is
// unreachable. A package that is yet to be installed may bring such sources.
bool has_authenticated_sources(const Facts& facts) {
  const auto is_chrony_4 = [](const std::string& deb) {
    return deb.starts_with("chrony=") && !deb.starts_with("chrony=3.");
  };
  const auto tells = [](const ConfigLine& line) {
    return has(words_of(line.text), "nts") || line.text == kIgnoreAuthentication;
  };
  return std::ranges::any_of(facts.debs_to_install, is_chrony_4) ||
         std::ranges::any_of(config_lines(facts.tree, chrony_files(facts.tree)), tells);
}

void configure_chrony(const Facts& facts, const Wishes& wishes, Draft& draft) {
  std::string body;
  for (const auto& server : wishes.ntp) body += fmt::format("server {} iburst prefer\n", server);
  if (has_authenticated_sources(facts)) body += fmt::format("{}\n", kIgnoreAuthentication);
  const bool has_drop_ins =
      !facts.tree.exists(kChronyConf) ||
      has(lines_of(facts.tree.text(kChronyConf)), "confdir /etc/chrony/conf.d");
  const bool changed = has_drop_ins ? draft.drop_in("/etc/chrony/conf.d/sky-airgap.conf", body)
                                    : draft.block(kChronyConf, body);
  if (!facts.installs("chrony")) start_anew(facts, kChronyUnit, changed, draft);
}

void configure_timesyncd(const Facts& facts, const Wishes& wishes, Draft& draft) {
  const bool changed =
      draft.drop_in(kTimesyncdDropIn, fmt::format("[Time]\nNTP=\nNTP={}\n", join(wishes.ntp, " ")));
  if (facts.installs("systemd-timesyncd")) return;
  if (facts.in_container && !facts.active_units.contains(kTimesyncdUnit)) {
    draft.note("systemd-timesyncd does not run in a container; its host keeps the time");
    return;
  }
  const fs::path enabled = fs::path{"/etc/systemd/system/sysinit.target.wants"} / kTimesyncdUnit;
  if (facts.live && !facts.tree.read(enabled)) {
    draft.symlink(enabled, fs::path{"/lib/systemd/system"} / kTimesyncdUnit);
  }
  start_anew(facts, kTimesyncdUnit, changed, draft);
}

}  // namespace

std::vector<fs::path> chrony_files(const Tree& tree) {
  std::vector<fs::path> files{kChronyConf};
  for (const char* pattern : {"/etc/chrony/conf.d/*.conf", "/etc/chrony/sources.d/*.sources",
                              "/run/chrony-dhcp/*.sources"}) {
    std::ranges::copy(paths_matching(tree, pattern), std::back_inserter(files));
  }
  return files;
}

void plan_ntp(const Facts& facts, const Wishes& wishes, Draft& draft) {
  if (wishes.ntp.empty()) return;
  // A removed package leaves its configuration behind, so on a live machine look for the program.
  const bool chrony = facts.tree.exists("/usr/sbin/chronyd") || facts.installs("chrony");
  const bool timesyncd =
      facts.tree.exists("/lib/systemd/systemd-timesyncd") || facts.installs("systemd-timesyncd");
  if (chrony || (!facts.live && !timesyncd && facts.tree.exists(kChronyConf))) {
    configure_chrony(facts, wishes, draft);
  } else if (timesyncd) {
    configure_timesyncd(facts, wishes, draft);
  } else if (!facts.live) {
    configure_timesyncd(facts, wishes, draft);
    draft.note("settings.ntp takes effect once systemd-timesyncd is installed there");
  } else {
    throw Error{Code::SettingRefused,
                "settings.ntp needs chrony or systemd-timesyncd, and neither is installed",
                "add chrony to install.apt, then run 'sky-airgap bundle' again"};
  }
}

}  // namespace airgap
