#include <fmt/format.h>

#include "cli/commands/fleet.hpp"
#include "cli/commands/sky_head.hpp"
#include "cli/terminal/output.hpp"
#include "core/json.hpp"
#include "node-setup/doctor/doctor.hpp"
#include "node-setup/doctor/log_reader.hpp"

namespace airgap {
namespace {

// "ok", "FAIL", or "-" for a check that did not apply.
std::string cell_of(const NodeDiagnosis& node, Check check) {
  std::string result = "-";
  for (const auto& finding : node.findings) {
    if (finding.check != check) continue;
    if (finding.failed()) return "FAIL";
    result = "ok";
  }
  return result;
}

Findings faults_of(const NodeDiagnosis& node) {
  Findings faults = node.findings;
  std::erase_if(faults, [](const Finding& finding) { return finding.fault.empty(); });
  return faults;
}

Json node_json(const NodeDiagnosis& node) {
  Json json{{"host", node.host}, {"hostname", node.hostname}, {"faults", faults_of(node)}};
  for (const Check check : checks_of_a_node())
    json["checks"][name_of(check)] = lower(cell_of(node, check));
  put_field(json, "error", node.error);
  return json;
}

void print_diagnosis(const Diagnosis& diagnosis, const std::optional<Findings>& sky_faults,
                     std::size_t fault_count) {
  std::vector<Strings> rows{{"NODE"}};
  for (const Check check : checks_of_a_node()) rows[0].push_back(upper(name_of(check)));
  for (const auto& node : diagnosis.nodes) {
    rows.push_back({node.host});
    for (const Check check : checks_of_a_node())
      rows.back().push_back(node.error ? "?" : cell_of(node, check));
  }
  print_table(rows);
  for (const auto& node : diagnosis.nodes) {
    for (const auto& fault : faults_of(node)) {
      print_line(fmt::format("\n{} ({}): {}, at the {} layer [{}]", node.host, node.hostname,
                             name_of(fault.check), name_of(fault.layer), fault.fault));
      print_wrapped(fault.cause);
      print_wrapped("fix: " + fault.remedy);
    }
  }
  if (sky_faults && sky_faults->empty()) print_line("\nSkyPilot: ok");
  for (const auto& fault : sky_faults.value_or(Findings{})) {
    print_line(fmt::format("\nSkyPilot [{}]", fault.fault));
    print_wrapped(fault.cause);
    print_wrapped("fix: " + fault.remedy);
  }
  print_line("");
  for (const auto& note : diagnosis.notes) print_wrapped("note: " + note);
  print_line(fault_count == 0 ? "No fault found." : count_of(fault_count, "fault") + " found.");
}

CommandResult read_log(const CommonOptions& common, const std::string& file) {
  const auto causes = causes_in_log(read_file_up_to(
      256, "a log, and give only its end, as tail does", file == "-" ? "/dev/stdin" : file));
  if (common.json) {
    Json list = Json::array();
    for (const auto& found : causes) {
      list.push_back({{"fault", found.fault},
                      {"fatal", found.fatal},
                      {"line", found.line},
                      {"cause", found.cause},
                      {"remedy", found.remedy}});
    }
    return {causes.empty(), {{"ok", causes.empty()}, {"causes", list}}};
  }
  for (const auto& found : causes) {
    print_line(fmt::format("{}, line {} [{}]", found.fatal ? "Fatal" : "Not fatal", found.line,
                           found.fault));
    print_wrapped(found.cause);
    print_wrapped("fix: " + found.remedy);
  }
  if (causes.empty())
    print_line("The log shows no known cause. 'sky-airgap doctor' checks the cluster itself.");
  return {causes.empty()};
}

}  // namespace

CommandResult doctor_command(const CommonOptions& common, const FleetOptions& fleet,
                             const DoctorArguments& arguments) {
  if (!arguments.log_file.empty()) return read_log(common, arguments.log_file);
  Config config = Config::load(common.config_file);
  // A link that drops large packets would stall SSH, before the probes could name that fault.
  config.ssh.segment_bytes = 1200;
  const Diagnosis diagnosis = with_fleet(config, fleet, [&](const Fleet& nodes, Console& console) {
    return diagnose(nodes,
                    {config.wishes, nullptr, config.wants_bundle() || !arguments.bundle.empty()},
                    console);
  });
  const auto sky_faults = skypilot_faults(config, arguments.bundle);
  std::size_t fault_count = sky_faults ? sky_faults->size() : 0;
  Json nodes = Json::array();
  print_errors_of(diagnosis.nodes);
  for (const auto& node : diagnosis.nodes) {
    fault_count += faults_of(node).size() + (node.error ? 1 : 0);
    nodes.push_back(node_json(node));
  }
  if (common.json) {
    Json json{{"ok", fault_count == 0}, {"nodes", nodes}, {"notes", diagnosis.notes}};
    if (sky_faults) json["skypilot"]["faults"] = *sky_faults;
    return {fault_count == 0, json};
  }
  print_diagnosis(diagnosis, sky_faults, fault_count);
  if (fault_count == 0) print_next_when_ready(common, config);
  return {fault_count == 0};
}

}  // namespace airgap
