#include "core/json.hpp"

#include <fmt/format.h>

#include "core/url.hpp"

namespace airgap {

void to_json(Json& json, const Digest& digest) { json = digest.hex(); }

void from_json(const Json& json, Digest& digest) {
  const auto parsed = Digest::parse(json.get<std::string>());
  if (!parsed) throw Json::other_error::create(501, dump(json) + " is not a SHA-256", &json);
  digest = *parsed;
}

void to_json(Json& json, const Blob& blob) {
  json = {{"sha256", blob.digest}, {"size", blob.size_bytes}};
}

void from_json(const Json& json, Blob& blob) {
  json.at("sha256").get_to(blob.digest);
  json.at("size").get_to(blob.size_bytes);
}

void to_json(Json& json, const Error& error) {
  json = {{"code", name_of(error.code)},
          {"cause", redact_credentials(error.cause)},
          {"remedy", redact_credentials(error.remedy)},
          {"context", Json::array()}};
  for (const auto& doing : error.context) json["context"].push_back(redact_credentials(doing));
}

Error error_from_json(const Json& json) {
  Error error{code_named(json.at("code").get<std::string>()), json.at("cause"), json.at("remedy")};
  json.at("context").get_to(error.context);
  return error;
}

std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

void require_format(const Json& json, int newest, std::string_view what) {
  const int format = json.at("format").get<int>();
  if (format > newest) {
    throw Error{Code::FormatTooNew,
                fmt::format("{} has format {}; this sky-airgap reads up to format {}", what, format,
                            newest),
                "upgrade sky-airgap"};
  }
}

}  // namespace airgap
