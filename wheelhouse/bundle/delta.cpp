#include "wheelhouse/bundle/delta.hpp"

#include <fmt/format.h>

#include "core/json.hpp"

namespace airgap {
namespace {

constexpr int kDeltaFormat = 1;

}  // namespace

DeltaNote DeltaNote::of(const Digest& manifest, const DeltaBase& base, const std::set<Blob>& held) {
  Hasher hasher;
  hasher.add(fmt::format("{}\n{}\n{}\n", manifest.hex(), base.kind, base.id.hex()));
  for (const auto& blob : held) hasher.add(blob.digest.hex() + "\n");
  return {base, held.size(), hasher.finish()};
}

DeltaNote DeltaNote::parse(std::string_view text, std::string_view what) try {
  const Json json = Json::parse(text);
  require_format(json, kDeltaFormat, what);
  const Json& base = json.at("base");
  return {{base.at("kind").get<std::string>(), base.at("id").get<Digest>()},
          json.at("files").get<std::uint64_t>(),
          json.at("seal").get<Digest>()};
} catch (const Json::exception& error) {
  throw Error{Code::BundleDamaged,
              fmt::format("the delta.json of {} is not valid: {}", what, error.what()),
              kCopyDeltaAgain};
}

std::string DeltaNote::serialize() const {
  return dump({{"format", kDeltaFormat},
               {"base", {{"kind", base.kind}, {"id", base.id}}},
               {"files", files},
               {"seal", seal}}) +
         "\n";
}

}  // namespace airgap
