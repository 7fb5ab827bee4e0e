#include "protocol/finding.hpp"

#include <fmt/format.h>

#include "core/json.hpp"
#include "core/text.hpp"

namespace airgap {
namespace {

// For an enum whose values run from 0 to `last`.
template <typename Enum>
Enum enum_named(const Json& name, Enum last) {
  for (int number = 0; number <= static_cast<int>(last); ++number) {
    if (name_of(static_cast<Enum>(number)) == name.get<std::string>())
      return static_cast<Enum>(number);
  }
  throw Json::other_error::create(501, "unknown name " + dump(name), &name);
}

}  // namespace

std::string_view name_of(Check check) {
  switch (check) {
    case Check::Limits:
      return "limits";
    case Check::Dns:
      return "dns";
    case Check::Mirror:
      return "mirror";
    case Check::Proxy:
      return "proxy";
    case Check::Clock:
      return "clock";
    case Check::Disk:
      return "disk";
    case Check::Pods:
      return "pods";
    case Check::Services:
      return "services";
    case Check::Gpu:
      return "gpu";
    case Check::Ports:
      return "ports";
    case Check::SkyPilot:
      break;
  }
  return "skypilot";
}

std::string_view name_of(Layer layer) {
  switch (layer) {
    case Layer::Login:
      return "login";
    case Layer::Service:
      return "service";
    case Layer::Runtime:
      return "runtime";
    case Layer::Pod:
      return "pod";
    case Layer::Head:
      break;
  }
  return "head";
}

std::vector<Check> checks_of_a_node() {
  std::vector<Check> checks(static_cast<std::size_t>(Check::SkyPilot));
  for (std::size_t i = 0; i < checks.size(); ++i) checks[i] = static_cast<Check>(i);
  return checks;
}

void to_json(Json& json, Check check) { json = name_of(check); }
void from_json(const Json& json, Check& check) { check = enum_named(json, Check::SkyPilot); }
void to_json(Json& json, Layer layer) { json = name_of(layer); }
void from_json(const Json& json, Layer& layer) { layer = enum_named(json, Layer::Head); }

AIRGAP_JSON_EVERY_FIELD(extern, Finding, check, layer, fault, cause, remedy, peer)
AIRGAP_JSON_EVERY_FIELD(extern, FileLimit, soft, hard)

std::optional<FileLimit> FileLimit::parse(std::string_view text) {
  const Strings words = words_of(text);
  if (words.size() != 2) return {};
  const auto soft = parse_number(words[0]);
  const auto hard = parse_number(words[1]);
  if (!soft || !hard) return {};
  return FileLimit{*soft, *hard};
}

Finding judge_limit(Layer layer, const FileLimit& limit, std::optional<std::uint64_t> wished) {
  constexpr std::uint64_t kEnoughForRay = 65536;  // Ray raises its soft limit by itself.
  if (wished ? limit.soft >= *wished : limit.hard >= kEnoughForRay) return {Check::Limits, layer};
  return {Check::Limits, layer, "low-limit",
          fmt::format("the open-file limit is {} (hard: {}), below {}", limit.soft, limit.hard,
                      wished.value_or(kEnoughForRay)),
          fmt::format("{}run 'sky-airgap node setup', which also says what overrules it. Pods get "
                      "the container runtime's limit, and keep it until they are recreated",
                      wished ? "" : "set settings.nofile, and ")};
}

}  // namespace airgap
