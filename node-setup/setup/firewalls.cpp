#include "node-setup/setup/firewalls.hpp"

#include <fmt/format.h>

#include "core/address.hpp"
#include "core/json.hpp"
#include "settings/neighbours/firewall_rule.hpp"

namespace airgap {
namespace {

struct NeededPort {
  Endpoint endpoint;
  const char* purpose;
  bool is_required;
  bool may_stand_in = true;  // False where a listener of ours could keep its owner from starting.
};

struct PortTrial {
  std::vector<NeededPort> ports;
  std::string firewall;
  const Visit* prober = nullptr;  // Null for this process.
  std::vector<NeededPort> blocked;
};

std::vector<NeededPort> ports_of(const Visit& visit, const Wishes& wishes,
                                 std::uint16_t relay_port) {
  const std::string& address = visit.wishes().address;
  const Membership& cluster = visit.greeting().cluster;
  const bool in_ours = wishes.builds_cluster && (!cluster.member || cluster.built_by_us);
  std::vector<NeededPort> ports{
      {{address, wishes.mirror_port}, "the mirror", wishes.needs_open_ports(), false}};
  if (relay_port != 0) ports.push_back({{address, relay_port}, "the relay", false});
  if (!in_ours) return ports;
  ports.push_back({{address, 10250}, "the kubelet", true, !cluster.member});
  if (visit.report.is_head)
    ports.push_back({{address, 6443}, "the API server", true, !cluster.member});
  return ports;
}

// Keeps the ports at which something listens: any other would refuse with no firewall too.
void open_ports(Visit& visit, PortTrial& trial) {
  Json asked = Json::array();
  for (const auto& port : trial.ports) asked.push_back({port.endpoint, port.may_stand_in});
  const Json reply =
      visit.link().ask_within(kLongestNodeSilence, {{"request", "open-ports"}, {"ports", asked}});
  trial.firewall = reply.at("firewall");
  const auto listening = reply.at("listening").get<std::set<std::uint16_t>>();
  std::erase_if(trial.ports,
                [&](const auto& port) { return !listening.contains(port.endpoint.port); });
}

bool is_on_own_subnet(const std::string& address) {
  return std::ranges::any_of(interface_addresses(), [&](const auto& range) {
    return AddressRange::parse(range).value_or(AddressRange{}).covers(address);
  });
}

// The head tries the blades, and a blade the head. Absent when nobody can.
std::optional<const Visit*> prober_of(const Visit& target, Crew& crew) {
  for (const Visit& visit : crew.visits()) {
    if (!visit.report.error && !visit.wishes().address.empty() &&
        visit.report.is_head != target.report.is_head) {
      return &visit;
    }
  }
  if (target.is_this_machine() || !is_on_own_subnet(target.wishes().address)) return {};
  return nullptr;
}

void try_ports(Visit* prober, std::map<const Visit*, PortTrial>& trials) {
  std::vector<Endpoint> endpoints;
  for (const auto& [visit, trial] : trials) {
    if (trial.prober != prober) continue;
    for (const auto& port : trial.ports) endpoints.push_back(port.endpoint);
  }
  if (endpoints.empty()) return;
  const Strings silent =
      prober == nullptr
          ? silent_among(endpoints)
          : prober->link()
                .ask_within(kLongestNodeWork, {{"request", "try-ports"}, {"endpoints", endpoints}})
                .get<Strings>();
  for (auto& [visit, trial] : trials) {
    if (trial.prober != prober) continue;
    std::ranges::copy_if(trial.ports, std::back_inserter(trial.blocked),
                         [&](const auto& port) { return has(silent, port.endpoint.text()); });
  }
}

PortReport report_of(const PortTrial& trial) {
  if (trial.ports.empty()) return {};
  if (trial.blocked.empty()) return {{{"ports", "service"}}};
  Strings named;
  Strings rules;
  for (const auto& port : trial.blocked) {
    named.push_back(fmt::format("{} ({})", port.endpoint.port, port.purpose));
    rules.push_back(rule_that_opens(trial.firewall, port.endpoint, Protocol::Tcp));
  }
  const std::string cause =
      fmt::format("{} blocks TCP port {}", trial.firewall.empty() ? "a firewall" : trial.firewall,
                  join(named, ", "));
  const std::string remedy = "run there:\n  " + join(rules, "\n  ");
  if (std::ranges::none_of(trial.blocked, &NeededPort::is_required))
    return {.notes = {cause + ". So that other machines can use it, " + remedy}};
  return {{{"ports", "service", "port-blocked", cause, remedy}}};
}

}  // namespace

std::map<const Visit*, PortReport> probe_firewalls(Crew& crew, const Wishes& wishes,
                                                   std::uint16_t relay_port) {
  std::map<const Visit*, PortTrial> trials;
  for (const Visit& visit : crew.visits()) {
    if (visit.report.error || visit.node() == nullptr || visit.wishes().address.empty()) continue;
    if (const auto prober = prober_of(visit, crew))
      trials[&visit] = {.ports = ports_of(visit, wishes, relay_port), .prober = *prober};
  }
  if (trials.empty()) return {};
  crew.each([&](Visit& visit) {
    if (trials.contains(&visit)) open_ports(visit, trials.at(&visit));
  });
  std::erase_if(trials, [](const auto& trial) { return trial.first->report.error.has_value(); });
  try_ports(nullptr, trials);
  crew.each([&](Visit& visit) { try_ports(&visit, trials); });
  std::map<const Visit*, PortReport> reports;
  for (const auto& [visit, trial] : trials) reports[visit] = report_of(trial);
  return reports;
}

void require_open_ports(Crew& crew, const Wishes& wishes, std::uint16_t relay_port) {
  const auto reports = probe_firewalls(crew, wishes, relay_port);
  crew.each([&](Visit& visit) {
    if (!reports.contains(&visit)) return;
    for (const auto& note : reports.at(&visit).notes) visit.report.notes.push_back(note);
    for (const Finding& finding : reports.at(&visit).findings) {
      if (finding.fault.empty()) continue;
      visit.report.faults.push_back(finding);
      throw Error{Code::PortBlocked, finding.cause, finding.remedy};
    }
  });
}

}  // namespace airgap
