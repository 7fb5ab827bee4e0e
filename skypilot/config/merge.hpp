#pragma once

#include <map>

#include "core/error.hpp"
#include "skypilot/cluster_view.hpp"

namespace airgap {

struct SkyConfigWishes {
  std::optional<std::uint16_t> mirror_port;  // Absent: pods get no mirror.
  std::optional<std::string> proxy;
  Strings direct_hosts;               // What bypasses a proxy, be it ours or the user's.
  bool ranges_guessed = false;        // The pod or service range among them is only the usual one.
  std::vector<KubernetesNode> nodes;  // Empty when the cluster did not answer.
};

enum class SkyTopic : std::uint8_t { Mirror, Proxy, Controllers, Other };
std::string_view name_of(SkyTopic topic);

// Keys are paths, in which a variable or a volume stands by its name:
// "kubernetes.pod_config.spec.containers[0].env.NO_PROXY". No text here holds a password.
struct SkyAddition {
  std::string key;
  SkyTopic topic = SkyTopic::Other;
  std::string value;
  bool updates = false;  // The key was there, with an earlier or a shorter value.
};

struct SkyConflict {
  std::string key;
  SkyTopic topic = SkyTopic::Other;
  Origin origin;      // The first line to drop or to change,
  int last_line = 0;  // and the last.
  std::string problem, remedy;
  bool fatal = false;  // Pods, or requests to them, fail while it stands.
};

struct SkyConfigReview {
  std::vector<SkyAddition> additions;
  std::vector<SkyConflict> conflicts;
  Strings notes;
  Strings secrets;  // The logins of the proxies in the file, to keep out of a diff.
};

// What SkyPilot's config lacks, and what in it is in the way. Throws Code::Config for text that
// SkyPilot could not read either.
SkyConfigReview review_sky_config(const std::string& bytes, const std::string& file,
                                  const SkyConfigWishes& wishes);

struct SkyConfigMerge {
  std::string bytes;
  SkyConfigReview review;                   // Of the text that was given.
  std::vector<SkyConflict> conflicts_left;  // With their lines in the new text.
};

// Also throws Code::Config, with the lines to paste, for a layout that cannot be edited safely.
SkyConfigMerge merge_sky_config(const std::string& bytes, const std::string& file,
                                const SkyConfigWishes& wishes);

// The variables that the merge gives a pod on that node, when there is no proxy.
std::map<std::string, std::string> pod_variables_on(const std::string& node,
                                                    std::uint16_t mirror_port);

}  // namespace airgap
