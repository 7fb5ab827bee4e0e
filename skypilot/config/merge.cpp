#include "skypilot/config/merge.hpp"

#include <fmt/format.h>

#include "skypilot/config/draft.hpp"

namespace airgap {
namespace {

void draft_allowed_clouds(const SkyPlace& clouds, SkyConfigDraft& draft) {
  if (!clouds) {
    draft.set(clouds, SkyTopic::Controllers, YamlTree::flow_list({"kubernetes"}));
    return;
  }
  Strings others;
  for (const auto& cloud : clouds.items()) others.push_back(lower(cloud.text()));
  const std::string remedy = "write allowed_clouds: [kubernetes]";
  if (std::erase(others, "kubernetes") == 0) {
    draft.fail(clouds, SkyTopic::Controllers,
               "allowed_clouds lacks kubernetes, so no pod can start", remedy);
  } else if (!others.empty()) {
    draft.warn(clouds, SkyTopic::Controllers,
               fmt::format("allowed_clouds also has {}: tasks may start there, and controllers "
                           "install packages for it that the bundle lacks",
                           join(others, ", ")),
               remedy);
  }
}

// `section` is `kubernetes`, or a context's settings.
void check_sky_section(const SkyPlace& section, SkyConfigDraft& draft) {
  constexpr std::uint64_t kShortestSeconds = 60;
  if (const SkyPlace ports = section["ports"]; ports && lower(ports.text()) != "podip") {
    draft.warn(ports, SkyTopic::Other,
               fmt::format("ports is {}: a service gets no endpoint unless the cluster has a load "
                           "balancer or an ingress controller",
                           ports.text()),
               "if it has none, write ports: podip");
  }
  const SkyPlace timeout = section["provision_timeout"];
  if (parse_number(timeout.text()).value_or(kShortestSeconds) < kShortestSeconds) {
    draft.warn(timeout, SkyTopic::Other,
               fmt::format("provision_timeout is {} s: a launch may fail while a blade is busy",
                           timeout.text()),
               "write provision_timeout: 600");
  }
}

SkyConfigDraft draft_sky_config(const std::string& bytes, const std::string& file,
                                const SkyConfigWishes& wishes) {
  if (!is_utf8(bytes)) {
    throw Error{Code::Config, Origin{file}.says("it is not UTF-8, so SkyPilot cannot read it"),
                "save it as UTF-8"};
  }
  const std::string text = decode_text(bytes);
  const YamlValue parsed = YamlValue::parse(text, file);
  const SkyPlace root{&parsed, text};
  const SkyPlace kubernetes = root["kubernetes"];
  SkyConfigDraft draft;

  draft_allowed_clouds(root["allowed_clouds"], draft);
  draft_sky_controllers(root, wishes, draft);
  if (!kubernetes["ports"])
    draft.set(kubernetes["ports"], SkyTopic::Other, YamlTree::text("podip"));
  if (const SkyPlace timeout = kubernetes["provision_timeout"]; !timeout)
    draft.set(timeout, SkyTopic::Other, YamlTree::plain("600"));
  check_sky_section(kubernetes, draft);
  for (const auto& context : kubernetes["context_configs"].entries())
    check_sky_section(context, draft);
  draft_sky_pod(kubernetes, wishes, draft);

  draft.edits.insert(draft.edits.end(), draft.insertions.begin(), draft.insertions.end());
  return draft;
}

}  // namespace

std::string_view name_of(SkyTopic topic) {
  switch (topic) {
    case SkyTopic::Mirror:
      return "mirror";
    case SkyTopic::Proxy:
      return "proxy";
    case SkyTopic::Controllers:
      return "controllers";
    case SkyTopic::Other:
      break;
  }
  return "other";
}

SkyConfigReview review_sky_config(const std::string& bytes, const std::string& file,
                                  const SkyConfigWishes& wishes) {
  return draft_sky_config(bytes, file, wishes).review;
}

SkyConfigMerge merge_sky_config(const std::string& bytes, const std::string& file,
                                const SkyConfigWishes& wishes) {
  SkyConfigDraft draft = draft_sky_config(bytes, file, wishes);
  SkyConfigMerge merge{edit_yaml(bytes, file, draft.edits), std::move(draft.review)};
  merge.conflicts_left = review_sky_config(merge.bytes, file, wishes).conflicts;
  return merge;
}

}  // namespace airgap
