#include "wheelhouse/mirror/proof_image.hpp"

#include "core/json.hpp"
#include "core/platform.hpp"
#include "wheelhouse/store/image_name.hpp"

namespace airgap {
namespace {

Json proof_descriptor(const char* media_type, const std::string& bytes) {
  return {
      {"mediaType", media_type}, {"digest", oci_digest(Digest::of(bytes))}, {"size", bytes.size()}};
}

ProofImage make_proof_image() {
  constexpr std::size_t kEmptyTarBytes = 1024;
  ProofImage image{.layer = std::string(kEmptyTarBytes, '\0')};
  const Json layer = proof_descriptor("application/vnd.oci.image.layer.v1.tar", image.layer);
  image.config =
      dump({{"architecture", this_arch() == "aarch64" ? "arm64" : "amd64"},
            {"os", "linux"},
            {"author", "sky-airgap"},
            {"rootfs", {{"type", "layers"}, {"diff_ids", Json::array({layer["digest"]})}}}});
  const Json config = proof_descriptor("application/vnd.oci.image.config.v1+json", image.config);
  image.manifest = dump({{"schemaVersion", 2},
                         {"mediaType", ProofImage::kManifestType},
                         {"config", config},
                         {"layers", Json::array({layer})}});
  image.id = config["digest"];
  return image;
}

}  // namespace

const ProofImage& ProofImage::get() {
  static const ProofImage image = make_proof_image();
  return image;
}

}  // namespace airgap
