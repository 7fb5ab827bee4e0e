#include "cli/terminal/node_output.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/commands/fleet.hpp"
#include "cli/terminal/diff.hpp"
#include "cli/terminal/output.hpp"
#include "core/json.hpp"
#include "core/url.hpp"

namespace airgap {
namespace {

// The "state" of the JSON output.
std::string_view state_of(NodeTask task, const NodeReport& report) {
  if (report.error) return "failed";
  switch (task) {
    case NodeTask::Setup:
      return report.differs() ? "changed" : "unchanged";
    case NodeTask::DryRun:
      return report.differs() ? "would-change" : "unchanged";
    case NodeTask::Status:
      return report.differs() ? "drifted" : "unchanged";
    case NodeTask::Remove:
      return report.changes_made ? "removed" : "unchanged";
    default:
      return report.changes_made ? "rolled-back" : "unchanged";
  }
}

Strings hosts_in_state(NodeTask task, const Reports& reports, std::string_view state) {
  Strings hosts;
  for (const auto& report : reports) {
    if (state_of(task, report) == state) hosts.push_back(report.host);
  }
  return hosts;
}

Json json_of(NodeTask task, const NodeReport& report) {
  Json json{{"host", report.host},
            {"hostname", report.hostname},
            {"head", report.is_head},
            {"state", state_of(task, report)},
            {"changes", Json::array()},
            {"changes_made", report.changes_made},
            {"content",
             {{"files", report.blob_count},
              {"bytes", report.blob_bytes},
              {"from_head", report.bytes_from_head},
              {"from_peers", report.bytes_from_peers},
              {"dropped", report.dropped_bytes}}},
            {"bundle", report.generation},
            {"notes", report.notes},
            {"faults", report.faults},
            {"damaged", report.damaged},
            {"misses", report.misses},
            {"pods_with_old_limits", report.pods_with_old_limits},
            {"unbundled_system_images", report.unbundled_system_images},
            {"packages_left", report.packages_left}};
  for (const auto& change : report.changes) {
    Json entry{{"setting", change.setting}, {"summary", summary_of(change)}};
    if (const auto* path = std::get_if<PathChange>(&change.what)) entry["path"] = path->path;
    if (task == NodeTask::DryRun) entry["diff"] = diff_of(change);
    json["changes"].push_back(std::move(entry));
  }
  put_field(json, "error", report.error);
  put_field(json, "login_nofile", report.login_limit);
  put_field(json, "service_nofile", report.service_limit);
  return json;
}

std::string result_of(NodeTask task, const NodeReport& report) {
  if (report.error) return fmt::format("FAILED: {}", name_of(report.error->code));
  if (task == NodeTask::Remove) return report.changes_made ? "removed" : "nothing to remove";
  if (task == NodeTask::Rollback) {
    return report.changes_made ? "rolled back, in " + count_of(report.changes.size(), "step")
                               : "nothing to roll back";
  }
  if (!report.differs()) return task == NodeTask::Status ? "no drift" : "nothing to change";
  const bool done = task == NodeTask::Setup;
  Strings parts;
  if (report.lacks_bundle) parts.emplace_back("it has no bundle");
  if (report.is_behind() && !report.lacks_bundle) parts.emplace_back("it lacks the later bundle");
  if (!report.damaged.empty()) parts.push_back(count_of(report.damaged.size(), "damaged file"));
  if (report.unfinished) parts.emplace_back("a run was cut short");
  if (!report.changes.empty()) {
    parts.push_back(count_of(report.changes.size(), "change") + (done ? " made" : " to make"));
  }
  if (report.blob_count > 0) {
    parts.push_back(human_size(report.blob_bytes) + (done ? " copied" : " to copy"));
  }
  if (report.dropped_bytes > 0) parts.push_back(human_size(report.dropped_bytes) + " dropped");
  return (task == NodeTask::Status ? "DRIFT: " : "") + join(parts, ", ");
}

// Most nodes of a rack report the same text, so each text is printed once, with its hosts.
void print_grouped(const Reports& reports, std::string_view title,
                   const std::function<Strings(const NodeReport&)>& texts_of) {
  Strings order;
  std::map<std::string, Strings> hosts_by_text;
  for (const auto& report : reports) {
    for (const auto& text : texts_of(report)) {
      Strings& hosts = hosts_by_text[text];
      if (hosts.empty()) order.push_back(text);
      if (hosts.empty() || hosts.back() != report.host) hosts.push_back(report.host);
    }
  }
  std::vector<Strings> groups;
  for (const auto& text : order) {
    if (std::ranges::find(groups, hosts_by_text[text]) == groups.end())
      groups.push_back(hosts_by_text[text]);
  }
  for (const auto& hosts : groups) {
    const bool all = hosts.size() == reports.size() && hosts.size() > 1;
    print_line(fmt::format("{} on {}:", title, all ? "all nodes" : join(hosts, ", ")));
    for (const auto& text : order) {
      if (hosts_by_text[text] == hosts) print_line(text);
    }
    print_line("");
  }
}

Strings indented(Strings lines) {
  for (auto& line : lines) line.insert(0, "  ");
  return lines;
}

Strings pending_changes(NodeTask task, const NodeReport& report) {
  Strings texts;
  for (const auto& change : report.changes) {
    const std::string diff = task == NodeTask::DryRun ? diff_of(change) : "";
    texts.push_back(fmt::format("  {}: {}{}", change.setting, summary_of(change),
                                diff.empty() ? "" : "\n" + diff));
  }
  return texts;
}

Strings missed_requests(const NodeReport& report) {
  Strings texts;
  for (const auto& miss : report.misses) {
    texts.push_back("  " + (miss.name.empty() ? miss.shown_path() : miss.kind + " " + miss.name));
  }
  return texts;
}

void print_details(NodeTask task, const Reports& reports) {
  if (task == NodeTask::DryRun || task == NodeTask::Status) {
    print_grouped(reports, "To change",
                  [&](const auto& report) { return pending_changes(task, report); });
  }
  print_grouped(reports, "Damaged, and removed from the store",
                [](const auto& report) { return indented(report.damaged); });
  print_grouped(reports, "Asked for and not in the bundle", missed_requests);
  print_grouped(reports, "Packages that stay installed",
                [](const auto& report) { return indented(report.packages_left); });
  print_grouped(reports, "Pods that keep their old limits until they are recreated",
                [](const auto& report) { return indented(report.pods_with_old_limits); });
  print_grouped(reports, "System images to add to bundle.images, so that they can be pulled again",
                [](const auto& report) { return indented(report.unbundled_system_images); });
  print_grouped(reports, "Notes", [](const auto& report) { return indented(report.notes); });
}

std::string conclusion(NodeTask task, const Reports& reports) {
  const Strings failed = hosts_in_state(task, reports, "failed");
  if (!failed.empty()) {
    return fmt::format("{} of {} failed: {}", failed.size(), count_of(reports.size(), "node"),
                       join(failed, ", "));
  }
  const std::size_t differing = reports.size() - hosts_in_state(task, reports, "unchanged").size();
  const std::string some = count_of(differing, "node");
  const bool missed = std::ranges::any_of(reports, [](const auto& r) { return !r.misses.empty(); });
  const bool has_later =
      std::ranges::any_of(reports, [](const auto& r) { return !r.later_generation.empty(); });
  const char* setup = has_later ? "'sky-airgap node setup --bundle FILE', with the later bundle,"
                                : "'sky-airgap node setup'";
  switch (task) {
    case NodeTask::Setup:
      return differing == 0 ? "Nothing changed: everything was already set up."
                            : "Set up " + some + ". 'sky-airgap node rollback' undoes this.";
    case NodeTask::DryRun:
      return differing == 0
                 ? "Dry run: there is nothing to change."
                 : "Dry run: nothing was changed. Without --dry-run, " + some + " would be.";
    case NodeTask::Status:
      return (differing == 0 ? "No drift." : "Drift on " + some + ". " + setup + " mends it.") +
             (missed ? "\n'sky-airgap bundle --add-missing' adds what was asked for." : "");
    case NodeTask::Remove:
      return differing == 0 ? "There was nothing to remove."
                            : "Removed sky-airgap from " + some + ".";
    default:
      return differing == 0 ? "There was nothing to roll back." : "Rolled back " + some + ".";
  }
}

}  // namespace

CommandResult print_reports(NodeTask task, const Reports& reports, const CommonOptions& common) {
  const bool ok = hosts_in_state(task, reports, "failed").empty() &&
                  hosts_in_state(task, reports, "drifted").empty();
  if (!common.json) print_details(task, reports);
  print_errors_of(reports);

  if (common.json) {
    Json nodes = Json::array();
    for (const auto& report : reports) nodes.push_back(json_of(task, report));
    return {ok, {{"ok", ok}, {"nodes", nodes}}};
  }
  std::vector<Strings> rows{{"NODE", "NAME", "RESULT"}};
  for (const auto& report : reports) {
    rows.push_back(
        {report.host, report.hostname.empty() ? "-" : report.hostname, result_of(task, report)});
  }
  print_table(rows);
  print_line(conclusion(task, reports));
  return {ok};
}

}  // namespace airgap
