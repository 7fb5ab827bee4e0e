#include "cli/inspect_command.hpp"

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "core/json.hpp"

namespace airgap {

Json contents_of(const BundleFile& bundle) {
  Json artifacts = Json::array();
  for (const auto& artifact : bundle.manifest().artifacts) {
    artifacts.push_back({{"kind", artifact.kind},
                         {"name", artifact.name},
                         {"version", artifact.version},
                         {"sha256", artifact.blob.digest},
                         {"size", artifact.blob.size_bytes}});
  }
  return {{"file", bundle.path().string()},
          {"id", bundle.id()},
          {"size", fs::file_size(bundle.path())},
          {"target", bundle.manifest().target},
          {"artifacts", artifacts}};
}

std::string summary_of(const BundleFile& bundle) {
  std::map<std::string, std::size_t> counts;
  for (const auto& artifact : bundle.manifest().artifacts) ++counts[artifact.kind];
  Strings kinds;
  for (const auto& [kind, count] : counts) kinds.push_back(fmt::format("{} {}", count, kind));
  return fmt::format("{}: {} for {}\n  {}; id {}", bundle.path().string(),
                     human_size(fs::file_size(bundle.path())), summary_of(bundle.manifest().target),
                     join(kinds, ", "), bundle.id().short_hex());
}

int inspect_command(const CommonOptions& common, const std::string& file) {
  const BundleFile bundle{file};
  bundle.require_complete();
  if (common.json) {
    print_json(contents_of(bundle));
    return 0;
  }
  std::vector<Strings> rows{{"KIND", "NAME", "VERSION", "SIZE"}};
  for (const auto& artifact : bundle.manifest().artifacts) {
    rows.push_back(
        {artifact.kind, artifact.name, artifact.version, human_size(artifact.blob.size_bytes)});
  }
  print_table(rows);
  print_line("\n" + summary_of(bundle));
  return 0;
}

}  // namespace airgap
