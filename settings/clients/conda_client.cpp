#include <fmt/format.h>

#include "settings/paths.hpp"
#include "settings/settings.hpp"

namespace airgap {
namespace {

std::string yaml_quoted(const std::string& text) {
  return "'" + replace_all(text, "'", "''") + "'";
}

}  // namespace

std::string conda_options(const Offer& offer, const Wishes& wishes, const std::string& mirror) {
  const std::string base = mirror + "/conda";
  std::string mirrored;
  std::string upstreams;
  std::string by_name;
  for (const auto& channel : offer.conda_channels) {
    mirrored += fmt::format("  - {}\n", yaml_quoted(base + "/" + channel.name));
    by_name += fmt::format("  {}: {}\n", yaml_quoted(channel.name), base);
    if (channel.upstream.starts_with("http")) {
      upstreams += fmt::format("  - {}\n", yaml_quoted(channel.upstream));
    }
  }
  // custom_channels serves "-c NAME", and default_channels keeps "defaults" off the internet.
  // With no proxy, the alias makes any other channel fail at once, and be logged as a miss.
  return fmt::format(
      "channels:\n{0}{1}default_channels:\n{0}custom_channels:\n{2}{3}", mirrored,
      wishes.proxy ? upstreams : "", by_name,
      wishes.proxy ? "channel_priority: flexible\n" : "channel_alias: " + base + "\n");
}

void plan_conda_client(const Facts& facts, const Wishes& wishes, Draft& draft) {
  constexpr const char* kPath = "/etc/conda/condarc.d/90-sky-airgap.yml";
  if (!facts.offer) return;
  if (facts.offer->conda_channels.empty()) {
    draft.remove(kPath);
    return;
  }
  draft.drop_in(kPath, conda_options(*facts.offer, wishes, mirror_url(wishes)));
}

}  // namespace airgap
