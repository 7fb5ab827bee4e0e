#pragma once

// For source files. Headers include <nlohmann/json_fwd.hpp> instead.
#include <nlohmann/json.hpp>
#include <optional>

#include "core/digest.hpp"
#include "core/error.hpp"

namespace airgap {

using Json = nlohmann::json;

void to_json(Json& json, const Digest& digest);
void from_json(const Json& json, Digest& digest);
void to_json(Json& json, const Blob& blob);
void from_json(const Json& json, Blob& blob);
void to_json(Json& json, const Error& error);
Error error_from_json(const Json& json);

// Replaces bytes that are not UTF-8, which a tool's output or a file name may hold.
std::string dump(const Json& json, int indent = -1);

// Refuses a document whose "format" is newer than this program knows. `what` names the document.
void require_format(const Json& json, int newest, std::string_view what);

}  // namespace airgap

// Defines to_json and from_json, with the members' names as keys. A missing key keeps its default.
#define AIRGAP_JSON_FIELDS(Type, ...)                                        \
  void to_json(Json& nlohmann_json_j, const Type& nlohmann_json_t) {         \
    nlohmann_json_j = Json::object();                                        \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(AIRGAP_JSON_PUT, __VA_ARGS__))  \
  }                                                                          \
  void from_json(const Json& nlohmann_json_j, Type& nlohmann_json_t) {       \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(AIRGAP_JSON_TAKE, __VA_ARGS__)) \
  }
#define AIRGAP_JSON_PUT(field) ::airgap::put_field(nlohmann_json_j, #field, nlohmann_json_t.field);
#define AIRGAP_JSON_TAKE(field) \
  ::airgap::take_field(nlohmann_json_j, #field, nlohmann_json_t.field);

// Likewise, for types that are never stored. It does not compile unless it lists every member, and
// reading refuses a missing key.
#define AIRGAP_JSON_EVERY_FIELD(linkage, Type, ...)                             \
  linkage void to_json(Json& nlohmann_json_j, const Type& nlohmann_json_t) {    \
    [[maybe_unused]] const auto& [__VA_ARGS__] = nlohmann_json_t;               \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(AIRGAP_JSON_SET, __VA_ARGS__))     \
  }                                                                             \
  linkage void from_json(const Json& nlohmann_json_j, Type& nlohmann_json_t) {  \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(AIRGAP_JSON_REQUIRE, __VA_ARGS__)) \
  }
#define AIRGAP_JSON_SET(field)       \
  nlohmann_json_j[#field] = nullptr; \
  AIRGAP_JSON_PUT(field)
#define AIRGAP_JSON_REQUIRE(field) \
  ::airgap::read_value(nlohmann_json_j.at(#field), nlohmann_json_t.field);

namespace airgap {

// For another program's documents: what is absent, or of another type, gives T{}.
template <typename T = std::string>
T field_at(const Json& object, const char* pointer) try {
  return object.at(Json::json_pointer{pointer}).get<T>();
} catch (const Json::exception&) {
  return {};
}

template <typename T>
void read_value(const Json& json, T& value) {
  value = json.get<T>();
}

template <typename T>
void read_value(const Json& json, std::optional<T>& value) {
  value = json.is_null() ? std::nullopt : std::optional{json.get<T>()};
}

template <typename T>
void put_field(Json& json, const char* key, const T& value) {
  json[key] = value;
}

template <typename T>
void put_field(Json& json, const char* key, const std::optional<T>& value) {
  if (value) json[key] = *value;
}

template <typename T>
void take_field(const Json& json, const char* key, T& value) {
  if (const auto found = json.find(key); found != json.end()) found->get_to(value);
}

template <typename T>
void take_field(const Json& json, const char* key, std::optional<T>& value) {
  if (const auto found = json.find(key); found != json.end()) value = found->get<T>();
}

}  // namespace airgap
