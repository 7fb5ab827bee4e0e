#include <fmt/format.h>

#include "settings/paths.hpp"
#include "skypilot/config/draft.hpp"

namespace airgap {
namespace {

// Newer releases merge by name, and an unnamed container into their own.
std::optional<SkyPlace> skypilots_container(const SkyPlace& spec) {
  for (const auto& container : spec["containers"].items()) {
    if (has({"", "ray-node"}, container["name"].text())) return container;
  }
  return {};
}

SkyPlace container_to_fill(const SkyPlace& spec, SkyConfigDraft& draft) {
  if (const auto own = skypilots_container(spec)) return *own;
  const std::vector<SkyPlace> containers = spec["containers"].items();
  if (containers.empty()) return spec["containers"].next_item();
  const SkyPlace name = containers[0]["name"];
  draft.warn(name, SkyTopic::Other,
             fmt::format("the container is named {}, so newer SkyPilot runs it beside its own, "
                         "which gets none of these settings",
                         name.text()),
             "drop the name or, if this is a sidecar, add a container named ray-node and run this "
             "again");
  return containers[0];
}

void check_pull_policy(const SkyPlace& container, SkyConfigDraft& draft) {
  if (const SkyPlace policy = container["imagePullPolicy"]; policy.text() == "Always") {
    draft.warn(policy, SkyTopic::Other,
               "imagePullPolicy is Always: a pod starts only while a mirror or registry has its "
               "image, even if the blade holds it",
               "write imagePullPolicy: IfNotPresent");
  }
}

// Kubernetes pulls these at every start unless it is told otherwise.
bool is_pulled_always(const std::string& image) {
  const std::string name = image.substr(image.rfind('/') + 1);
  return !name.empty() && (!contains(name, ":") || name.ends_with(":latest"));
}

void draft_pull_policy(const SkyPlace& container, SkyConfigDraft& draft) {
  if (const SkyPlace policy = container["imagePullPolicy"]; !policy)
    draft.set(policy, SkyTopic::Other, YamlTree::text("IfNotPresent"));
}

struct BladeMount {
  std::string name, on_blade, in_pod, type;
};

void draft_blade_mount(const BladeMount& wanted, const SkyPlace& volumes, const SkyPlace& mounts,
                       SkyConfigDraft& draft) {
  const auto volume = volumes.item_named(wanted.name);
  if (volume && (*volume)["hostPath"]["path"].text() != wanted.on_blade) {
    draft.warn(*volume, SkyTopic::Mirror,
               fmt::format("the volume {} is not the blade's {}", wanted.name, wanted.on_blade),
               fmt::format("drop {}, then run this again", volume->lines()));
    return;
  }
  bool mounted = false;
  for (const auto& mount : mounts.named_items()) {
    const bool same_name = mount["name"].text() == wanted.name;
    const bool same_path = trim(mount["mountPath"].text(), "/") == trim(wanted.in_pod, "/");
    mounted = mounted || same_name;
    // Releases differ on whether the name or the path tells two mounts apart.
    if (same_name == same_path) continue;
    draft.warn(mount, SkyTopic::Mirror,
               fmt::format("this mount keeps the blade's {} from being mounted at {}",
                           wanted.on_blade, wanted.in_pod),
               fmt::format("drop {}, then run this again", mount.lines()));
    if (!same_name) return;
  }
  const YamlTree name = YamlTree::text(wanted.name);
  if (!mounted) {
    draft.add_item(mounts, SkyTopic::Mirror,
                   YamlTree::map({{"name", name},
                                  {"mountPath", YamlTree::text(wanted.in_pod)},
                                  {"readOnly", YamlTree::plain("true")}}));
  }
  if (!volume) {
    const YamlTree host_path = YamlTree::map(
        {{"path", YamlTree::text(wanted.on_blade)}, {"type", YamlTree::text(wanted.type)}});
    draft.add_item(volumes, SkyTopic::Mirror,
                   YamlTree::map({{"name", name}, {"hostPath", host_path}}));
  }
}

}  // namespace

void draft_sky_pod(const SkyPlace& kubernetes, const SkyConfigWishes& wishes,
                   SkyConfigDraft& draft) {
  const SkyPlace spec = kubernetes["pod_config"]["spec"];
  const SkyPlace container = container_to_fill(spec, draft);
  draft_pull_policy(container, draft);
  check_pull_policy(container, draft);
  for (const auto& init : spec["initContainers"].items()) {
    if (is_pulled_always(init["image"].text())) draft_pull_policy(init, draft);
    check_pull_policy(init, draft);
  }

  SkyPodEnv env{container["env"]};
  for (const auto& context : kubernetes["context_configs"].entries()) {
    if (const auto overriding = skypilots_container(context["pod_config"]["spec"])) {
      check_pull_policy(*overriding, draft);
      env.overrides.push_back((*overriding)["env"]);
    }
  }
  draft_sky_variables(env, wishes, draft);
  draft_sky_proxy(env, wishes, draft);

  if (!wishes.mirror_port) return;
  // apt runs under sudo, which drops the variables, so it needs a file.
  for (const auto& mount :
       {BladeMount{"sky-airgap-pod", kPodFilesDir, kPodFilesDir, "Directory"},
        BladeMount{"sky-airgap-apt", std::string{kPodFilesDir} + "/apt.conf",
                   "/etc/apt/apt.conf.d/99sky-airgap", "File"},
        BladeMount{"sky-airgap-shared", kSharedDir, kSharedDirInPods, "Directory"}}) {
    draft_blade_mount(mount, spec["volumes"], container["volumeMounts"], draft);
  }
}

}  // namespace airgap
