#include "node-setup/setup/firewalls.hpp"

#include <fmt/format.h>

#include "core/address.hpp"
#include "settings/neighbours/firewall_rule.hpp"

namespace airgap {
namespace {

struct NeededPort {
  Endpoint endpoint;
  const char* purpose;
  bool is_required;
  bool may_stand_in = true;  // False if our listener could keep the real service from starting.
};

struct PortTrial {
  std::vector<NeededPort> ports;
  std::string firewall;
  const NodeSession* prober = nullptr;  // Null for this process.
  std::vector<NeededPort> blocked;
};

std::vector<NeededPort> ports_of(const NodeSession& session, const Wishes& wishes,
                                 std::uint16_t relay_port) {
  const std::string& address = session.wishes().address;
  const Membership& cluster = session.greeting().cluster;
  const bool in_ours = wishes.builds_cluster && (!cluster.member || cluster.built_by_us);
  std::vector<NeededPort> ports{
      {{address, wishes.mirror_port}, "the mirror", wishes.needs_open_ports(), false}};
  if (relay_port != 0) ports.push_back({{address, relay_port}, "the relay", false});
  if (!in_ours) return ports;
  ports.push_back({{address, 10250}, "the kubelet", true, !cluster.member});
  if (session.report.is_head)
    ports.push_back({{address, 6443}, "the API server", true, !cluster.member});
  return ports;
}

// Keeps only ports with a listener: the others refuse connections even without a firewall.
void open_ports(NodeSession& session, PortTrial& trial) {
  OpenPorts request;
  for (const auto& port : trial.ports) request.ports.push_back({port.endpoint, port.may_stand_in});
  const OpenedPorts opened = session.ask(request);
  trial.firewall = opened.firewall;
  std::erase_if(trial.ports,
                [&](const auto& port) { return !opened.listening.contains(port.endpoint.port); });
}

bool is_on_own_subnet(const std::string& address) {
  return std::ranges::any_of(interface_addresses(), [&](const auto& range) {
    return AddressRange::parse(range).value_or(AddressRange{}).covers(address);
  });
}

// The head probes the blades, and a blade probes the head. Absent when no machine can.
std::optional<const NodeSession*> prober_of(const NodeSession& target, FleetSession& sessions) {
  for (const NodeSession& session : sessions.all()) {
    if (!session.report.error && !session.wishes().address.empty() &&
        session.report.is_head != target.report.is_head) {
      return &session;
    }
  }
  if (target.is_this_machine() || !is_on_own_subnet(target.wishes().address)) return {};
  return nullptr;
}

void try_ports(NodeSession* prober, std::map<const NodeSession*, PortTrial>& trials) {
  std::vector<Endpoint> endpoints;
  for (const auto& [session, trial] : trials) {
    if (trial.prober != prober) continue;
    for (const auto& port : trial.ports) endpoints.push_back(port.endpoint);
  }
  if (endpoints.empty()) return;
  const Strings silent =
      prober == nullptr ? silent_among(endpoints) : prober->ask(TryPorts{endpoints});
  for (auto& [session, trial] : trials) {
    if (trial.prober != prober) continue;
    std::ranges::copy_if(trial.ports, std::back_inserter(trial.blocked),
                         [&](const auto& port) { return has(silent, port.endpoint.text()); });
  }
}

PortReport report_of(const PortTrial& trial) {
  if (trial.ports.empty()) return {};
  if (trial.blocked.empty()) return {{{Check::Ports, Layer::Service}}};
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
  return {{{Check::Ports, Layer::Service, "port-blocked", cause, remedy}}};
}

}  // namespace

std::map<const NodeSession*, PortReport> probe_firewalls(FleetSession& sessions,
                                                         const Wishes& wishes,
                                                         std::uint16_t relay_port) {
  std::map<const NodeSession*, PortTrial> trials;
  for (const NodeSession& session : sessions.all()) {
    if (session.report.error || session.node() == nullptr || session.wishes().address.empty())
      continue;
    if (const auto prober = prober_of(session, sessions))
      trials[&session] = {.ports = ports_of(session, wishes, relay_port), .prober = *prober};
  }
  if (trials.empty()) return {};
  sessions.each([&](NodeSession& session) {
    if (trials.contains(&session)) open_ports(session, trials.at(&session));
  });
  std::erase_if(trials, [](const auto& trial) { return trial.first->report.error.has_value(); });
  try_ports(nullptr, trials);
  sessions.each([&](NodeSession& session) { try_ports(&session, trials); });
  std::map<const NodeSession*, PortReport> reports;
  for (const auto& [session, trial] : trials) reports[session] = report_of(trial);
  return reports;
}

void require_open_ports(FleetSession& sessions, const Wishes& wishes, std::uint16_t relay_port) {
  const auto reports = probe_firewalls(sessions, wishes, relay_port);
  sessions.each([&](NodeSession& session) {
    if (!reports.contains(&session)) return;
    for (const auto& note : reports.at(&session).notes) session.report.notes.push_back(note);
    for (const Finding& finding : reports.at(&session).findings) {
      if (!finding.failed()) continue;
      session.report.faults.push_back(finding);
      throw Error{Code::PortBlocked, finding.cause, finding.remedy};
    }
  });
}

}  // namespace airgap
