#include <fmt/format.h>

#include "bundler/sbom/cyclonedx.hpp"
#include "cli/commands/commands.hpp"
#include "cli/terminal/bundle_output.hpp"
#include "cli/terminal/output.hpp"
#include "core/json.hpp"

namespace airgap {
namespace {

// One artifact, or all files of one model.
struct InspectedRow {
  const Artifact* first = nullptr;
  std::size_t files = 0, held = 0;
  std::uint64_t size_bytes = 0;

  bool takes(const Artifact& artifact) const {
    return (artifact.kind == ArtifactKind::Model || artifact.kind == ArtifactKind::Dataset) &&
           first->kind == artifact.kind && first->name == artifact.name &&
           first->version == artifact.version;
  }
  std::string place() const {
    if (held == 0) return "base";
    return held == files ? "delta" : "both";
  }
};

std::vector<Strings> table_of(const BundleFile& bundle) {
  std::vector<InspectedRow> rows;
  for (const auto& artifact : bundle.manifest().artifacts) {
    if (rows.empty() || !rows.back().takes(artifact)) rows.push_back({&artifact});
    InspectedRow& row = rows.back();
    ++row.files;
    if (bundle.holds(artifact.blob)) ++row.held;
    row.size_bytes += artifact.blob.size_bytes;
  }
  std::vector<Strings> table{{"KIND", "NAME", "VERSION", "SIZE"}};
  if (bundle.is_delta()) table.back().emplace_back("IN");
  for (const auto& row : rows) {
    const std::string files = row.files > 1 ? fmt::format(" in {} files", row.files) : "";
    table.push_back({name_of(row.first->kind), row.first->name, row.first->version,
                     human_size(row.size_bytes) + files});
    if (bundle.is_delta()) table.back().push_back(row.place());
  }
  return table;
}

}  // namespace

int inspect_command(const CommonOptions& common, const ReaderArguments& arguments) {
  const BundleFile bundle{arguments.bundle};
  bundle.require_complete();
  if (!arguments.old_bundle.empty()) {
    print_bundle_diff(BundleFile{arguments.old_bundle}, bundle, common.json);
    return 0;
  }
  if (common.json || arguments.sbom) {
    print_json(arguments.sbom ? cyclonedx_of(bundle) : contents_of(bundle));
    return 0;
  }
  print_table(table_of(bundle));
  print_line("\n" + summary_of(bundle));
  return 0;
}

}  // namespace airgap
