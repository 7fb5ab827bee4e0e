#include "cli/terminal/bundle_output.hpp"

#include <fmt/format.h>

#include "cli/terminal/output.hpp"
#include "core/json.hpp"

namespace airgap {
namespace {

struct DeltaShares {
  explicit DeltaShares(const BundleFile& bundle) {
    for (const auto& blob : bundle.manifest().blobs()) {
      Share& share = bundle.holds(blob) ? held : omitted;
      ++share.files;
      share.size_bytes += blob.size_bytes;
    }
  }
  struct Share {
    std::size_t files = 0;
    std::uint64_t size_bytes = 0;

    std::string text() const {
      return fmt::format("{} ({})", count_of(files, "file"), human_size(size_bytes));
    }
    Json json() const { return {{"files", files}, {"bytes", size_bytes}}; }
  };
  Share held, omitted;
};

}  // namespace

void add_delta_key(const BundleFile& bundle, Json& json) {
  const auto base = bundle.base();
  if (!base) return;
  const DeltaShares shares{bundle};
  json["delta"] = {{"base", {{"kind", base->kind}, {"id", base->id}}},
                   {"held", shares.held.json()},
                   {"omitted", shares.omitted.json()}};
}

Json contents_of(const BundleFile& bundle) {
  Json json{{"file", bundle.path().string()},
            {"id", bundle.id()},
            {"size", bundle.members().size_bytes()},
            {"target", bundle.manifest().target}};
  add_delta_key(bundle, json);
  put_field(json, "key_id", signer_id_of(bundle.signature()));
  for (const auto& part : bundle.members().part_paths()) json["parts"].push_back(part.string());
  Json& artifacts = json["artifacts"] = Json::array();
  for (const auto& artifact : bundle.manifest().artifacts) {
    artifacts.push_back({{"kind", artifact.kind},
                         {"name", artifact.name},
                         {"version", artifact.version},
                         {"sha256", artifact.blob.digest},
                         {"size", artifact.blob.size_bytes}});
    if (bundle.is_delta()) artifacts.back()["omitted"] = !bundle.holds(artifact.blob);
  }
  return json;
}

std::string summary_of(const BundleFile& bundle) {
  std::map<std::string, std::size_t> counts;
  for (const auto& artifact : bundle.manifest().artifacts) ++counts[name_of(artifact.kind)];
  Strings kinds;
  for (const auto& [kind, count] : counts) kinds.push_back(fmt::format("{} {}", count, kind));
  std::string summary =
      fmt::format("{}: {} for {}\n  {}; id {}", bundle.path().string(),
                  human_size(bundle.members().size_bytes()), summary_of(bundle.manifest().target),
                  join(kinds, ", "), bundle.id().short_hex());
  if (const auto base = bundle.base()) {
    const DeltaShares shares{bundle};
    summary += fmt::format("\n  a delta since {}: holds {}, omits {}", base->text(),
                           shares.held.text(), shares.omitted.text());
  }
  if (const auto parts = bundle.members().part_paths(); !parts.empty()) {
    summary +=
        fmt::format("\n  in {}, up to {}; keep {} with them", count_of(parts.size(), "part"),
                    parts.back().filename().string(), bundle_of_part(parts[0]).filename().string());
  }
  if (const auto signer = signer_id_of(bundle.signature()))
    summary += "\n  has a signature of the key " + *signer;
  return summary;
}

}  // namespace airgap
