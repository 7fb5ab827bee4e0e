#include "settings/reports.hpp"

#include <fmt/format.h>

#include "core/json.hpp"

namespace airgap {

AIRGAP_JSON_FIELDS(Membership, member, built_by_us, kubectl, ranges, host_ips, system_images,
                   pod_ips)
AIRGAP_JSON_FIELDS(Greeting, hostname, identity, addresses, cluster, last_run)
AIRGAP_JSON_FIELDS(Assessment, changes, notes, missing_blobs, missing_bytes, installed_generation,
                   unfinished, lacks_bundle)
AIRGAP_JSON_FIELDS(Endpoint, host, port)
AIRGAP_JSON_FIELDS(FeltLimit, soft, hard)
AIRGAP_JSON_FIELDS(Undone, found_setup, changes, packages_left, notes, failures)

AIRGAP_JSON_FIELDS(PodCensus::Pod, name, limit)
AIRGAP_JSON_FIELDS(PodCensus, pods, system_images)
AIRGAP_JSON_FIELDS(Finding, check, layer, fault, cause, remedy, peer)
AIRGAP_JSON_FIELDS(Proofs, findings, notes, service_limit)
AIRGAP_JSON_FIELDS(Login, user, limit, variables)
AIRGAP_JSON_FIELDS(ProbeOrder::Other, node, pod_address, service_address)
AIRGAP_JSON_FIELDS(ProbeOrder, token, nofile, dns, mirror, proxy, others)

Finding judge_limit(const char* layer, const FeltLimit& limit,
                    std::optional<std::uint64_t> wished) {
  constexpr std::uint64_t kEnoughForRay = 65536;  // Ray raises its soft limit by itself.
  if (wished ? limit.soft >= *wished : limit.hard >= kEnoughForRay) return {"limits", layer};
  return {"limits", layer, "low-limit",
          fmt::format("the open-file limit is {} (hard: {}), below {}", limit.soft, limit.hard,
                      wished.value_or(kEnoughForRay)),
          fmt::format("{}run 'sky-airgap node setup', which also says what overrules it. Pods get "
                      "the container runtime's limit, and keep it until they are recreated",
                      wished ? "" : "set settings.nofile, and ")};
}

std::optional<FeltLimit> FeltLimit::parse(std::string_view text) {
  const Strings words = words_of(text);
  if (words.size() != 2) return {};
  const auto soft = parse_number(words[0]);
  const auto hard = parse_number(words[1]);
  if (!soft || !hard) return {};
  return FeltLimit{*soft, *hard};
}

}  // namespace airgap
