#include "bundler/sbom/cyclonedx.hpp"

#include "bundler/sbom/catalogue.hpp"
#include "core/json.hpp"

namespace airgap {
namespace {

Json hashes_of(const Digest& digest) {
  return Json::array({{{"alg", "SHA-256"}, {"content", digest.hex()}}});
}

Json component_of(const Artifact& artifact, const PackageCatalogue::Entry& entry) {
  Json component{
      {"type", entry.type},
      {"bom-ref", join({name_of(artifact.kind), artifact.name, artifact.version,
                        artifact.blob.digest.short_hex()},
                       " ")},
      {"name", artifact.name},
      {"purl", entry.purl},
      {"hashes", hashes_of(artifact.blob.digest)},
      {"properties", Json::array({{{"name", "sky-airgap:kind"}, {"value", artifact.kind}}})}};
  if (!artifact.version.empty()) component["version"] = artifact.version;
  // By name, as the schema takes as an id only what is on SPDX's list.
  for (const auto& name : entry.licences) {
    component["licenses"].push_back(
        {{"license", {{"name", name}, {"acknowledgement", "declared"}}}});
  }
  return component;
}

}  // namespace

Json cyclonedx_of(const BundleFile& bundle) {
  bundle.require_held(bundle.manifest().blobs(), "inspect --sbom");
  const PackageCatalogue catalogue{bundle};
  Json components = Json::array();
  for (const Artifact& artifact : bundle.manifest().artifacts) {
    components.push_back(component_of(artifact, with_context("reading " + artifact.name, [&] {
                                        return catalogue.entry_for(artifact);
                                      })));
  }
  const Json tool{{"type", "application"}, {"name", "sky-airgap"}, {"version", program_version()}};
  return {{"bomFormat", "CycloneDX"},
          {"specVersion", "1.6"},
          {"version", 1},
          {"metadata",
           {{"tools", {{"components", Json::array({tool})}}},
            {"component",
             {{"type", "data"}, {"name", "sky-airgap bundle"}, {"version", bundle.id()}}}}},
          {"components", components}};
}

}  // namespace airgap
