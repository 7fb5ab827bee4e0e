#include <fmt/format.h>

#include "settings/containers/container_host.hpp"
#include "settings/containers/containerd_config.hpp"
#include "settings/paths.hpp"
#include "settings/settings.hpp"

namespace airgap {
namespace {

constexpr const char* kRuncType = "io.containerd.runc.v2";

Strings runtime_key(const std::string& runtime, const Strings& rest) {
  Strings key{"containerd", "runtimes", runtime};
  key.insert(key.end(), rest.begin(), rest.end());
  return key;
}

std::string runtime_type(const ContainerdConfig& config, const std::string& runtime) {
  return config.string_at(CriPart::Runtime, runtime_key(runtime, {"runtime_type"}))
      .value_or(kRuncType);
}

// A runtime's table replaces containerd's defaults for that runtime, so it must set runtime_type.
void declare_runtime(ContainerdConfig& config, const std::string& runtime) {
  config.set(CriPart::Runtime, runtime_key(runtime, {"runtime_type"}),
             toml_string(runtime_type(config, runtime)));
}

// These settings could break the pods of another cluster, so only a cluster we build gets them.
void configure_for_our_cluster(ContainerdConfig& config) {
  config.enable_cri();
  Strings runtimes = config.keys_in(CriPart::Runtime, {"containerd", "runtimes"});
  add_once(runtimes, "runc");
  for (const auto& runtime : runtimes) {
    if (runtime != "runc" && runtime_type(config, runtime) != kRuncType) continue;
    declare_runtime(config, runtime);
    config.set(CriPart::Runtime, runtime_key(runtime, {"options", "SystemdCgroup"}), "true");
  }
  if (!config.has(CriPart::Runtime, {"cni", "bin_dirs"}))
    config.set(CriPart::Runtime, {"cni", "bin_dir"}, toml_string(kCniPluginDir));
}

void configure_nvidia(ContainerdConfig& config) {
  if (config.has(CriPart::Runtime, runtime_key("nvidia", {}))) return;
  const bool systemd =
      config.is_true(CriPart::Runtime, runtime_key("runc", {"options", "SystemdCgroup"}));
  for (const char* runtime : {"runc", "nvidia"}) declare_runtime(config, runtime);
  config.set(CriPart::Runtime, runtime_key("nvidia", {"options", "BinaryName"}),
             toml_string(kNvidiaRuntimePath));
  config.set(CriPart::Runtime, runtime_key("nvidia", {"options", "SystemdCgroup"}),
             systemd ? "true" : "false");
  const Strings default_key{"containerd", "default_runtime_name"};
  if (config.string_at(CriPart::Runtime, default_key).value_or("runc") == "runc")
    config.set(CriPart::Runtime, default_key, toml_string("nvidia"));
}

}  // namespace

std::string sandbox_image_to_set(const Facts& facts, const Wishes& wishes,
                                 const std::string& current, Draft& draft) {
  if (!facts.offer) return {};
  const Offer& offer = *facts.offer;
  if (joins_our_cluster(facts, wishes)) return offer.sandbox_image;
  if (has(offer.images, current) || has(facts.present_images, current)) return {};
  if (offer.sandbox_image.empty() && !current.empty() && !wishes.is_head && !wishes.proxy) {
    draft.note(fmt::format("no pod can start without the sandbox image: add {} to bundle.images",
                           current));
  }
  return offer.sandbox_image;
}

void plan_containerd(const Facts& facts, const Wishes& wishes, Draft& draft) {
  if (runtime_to_configure(facts, wishes) != kContainerdUnit) return;
  const bool ours = joins_our_cluster(facts, wishes);
  const bool nvidia = facts.tree.exists(kNvidiaRuntimePath);
  if (!ours && !nvidia && !facts.offer) return;
  ContainerdConfig config{facts.tree};
  if (!ours && config.disables_cri()) return;  // Docker's containerd, which runs no pods.

  if (ours) configure_for_our_cluster(config);
  mirror_registries(facts, wishes, config, draft);
  const std::string named = config.sandbox_image();
  const std::string image =
      sandbox_image_to_set(facts, wishes, named.empty() ? facts.sandbox_image : named, draft);
  if (!image.empty()) config.set_sandbox_image(image);
  if (nvidia) configure_nvidia(config);
  if (wishes.nofile &&
      !config.string_at(CriPart::Runtime, runtime_key("runc", {"base_runtime_spec"}))
           .value_or("")
           .empty()) {
    draft.note("containerd has a base_runtime_spec; an open-file limit in it overrules nofile");
  }
  if (config.save(draft)) restart_runtime(facts, kContainerdUnit, draft);
}

}  // namespace airgap
