#include <fmt/format.h>

#include "agent/doctor/probes.hpp"
#include "agent/proofs/proofs.hpp"
#include "agent/setup/gather.hpp"
#include "core/proxy_settings.hpp"
#include "settings/settings.hpp"

namespace airgap {
namespace {

// A daemon that has just started needs a few exchanges with its server.
constexpr std::chrono::seconds kTimeToSynchronise{40};

void add_chrony_rivals(Prover& prover) {
  const Tree& tree = prover.facts.tree;
  for (const ConfigLine& line : config_lines(tree, chrony_files(tree))) {
    const Strings words = words_of(line.text);
    const bool names_ours = words.size() > 1 && has(prover.wishes.ntp, words[1]);
    const bool outranks = has(words, "prefer") || has(words, "require") || has(words, "trust");
    if (!line.is_ours() && (has({"authselectmode", "minsources"}, words[0]) ||
                            (names_ours ? has(words, "noselect") : outranks))) {
      prover.add_rival(Subject::Ntp, line);
    }
  }
}

void prove_chrony(Prover& prover) {
  Strings ours;
  for (const auto& server : prover.wishes.ntp)
    std::ranges::move(addresses_of_name(server), std::back_inserter(ours));
  std::string followed = "no server";
  const bool follows_ours = !ours.empty() && holds_within(kTimeToSynchronise, [&] {
    // MODE,STATE,ADDRESS,...; the state "*" is the selected source, and "+" is combined with it.
    for (const auto& line : lines_of(output_or_nothing({"chronyc", "-n", "-c", "sources"}))) {
      const Strings fields = split(line, ',');
      if (fields.size() < 3) continue;
      if (has({"*", "+"}, fields[1]) && has(ours, fields[2])) return true;
      if (fields[1] == "*") followed = fields[2];
    }
    return false;
  });
  if (follows_ours) return prover.pass(Subject::Ntp);
  add_chrony_rivals(prover);
  prover.fail(Subject::Ntp,
              fmt::format("chrony follows {}, not {}", followed, join(prover.wishes.ntp, ", ")),
              "see 'chronyc selectdata' there. A server that has no source itself is not followed; "
              "give its chrony 'local stratum 8'");
}

void prove_timesyncd(Prover& prover) {
  Variables state;
  const bool follows_ours = holds_within(kTimeToSynchronise, [&] {
    state = variables_in(lines_of(output_or_nothing({"timedatectl", "show-timesync"})));
    return state.empty() ||
           (has(prover.wishes.ntp, state["ServerName"]) && !state["NTPMessage"].empty());
  });
  if (state.empty()) {
    prover.proofs.notes.emplace_back("settings.ntp is not proved, as timedatectl does not answer");
  } else if (follows_ours) {
    prover.pass(Subject::Ntp);
  } else {
    prover.fail(
        Subject::Ntp, "systemd-timesyncd has taken no time from " + join(prover.wishes.ntp, ", "),
        "see 'journalctl -u systemd-timesyncd' there. A server that has no source itself is "
        "not followed; give its chrony 'local stratum 8'");
  }
}

}  // namespace

void prove_time_source(Prover& prover) {
  if (prover.wishes.ntp.empty()) return;
  const Facts& facts = prover.facts;
  if (facts.active_units.contains(kChronyUnit)) return prove_chrony(prover);
  if (facts.active_units.contains(kTimesyncdUnit)) return prove_timesyncd(prover);
  if (!facts.in_container) {
    prover.fail(Subject::Ntp, "neither chrony nor systemd-timesyncd runs",
                "see 'systemctl status chrony systemd-timesyncd' there");
  }
}

}  // namespace airgap
