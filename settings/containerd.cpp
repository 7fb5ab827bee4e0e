#include <fmt/format.h>

#include "core/error.hpp"
#include "settings/block.hpp"
#include "settings/container_host.hpp"
#include "settings/paths.hpp"
#include "settings/settings.hpp"
#include "settings/toml_text.hpp"

namespace airgap {
namespace {

constexpr const char* kConfigPath = "/etc/containerd/config.toml";
constexpr const char* kUsualHostsDir = "/etc/containerd/certs.d";

Strings operator+(Strings key, const Strings& more) {
  key.insert(key.end(), more.begin(), more.end());
  return key;
}

// Where each version of the file keeps things.
struct Keys {
  Strings images, runtime, sandbox;
};

Keys settle_version(TomlText& config) {
  // containerd 1.x takes a file with no version for version 1, and ignores the names below.
  if (!config.has({"version"}) && !config.has({"plugins"})) config.set({"version"}, "2");
  const std::int64_t version = config.integer_at({"version"}).value_or(1);
  if (version == 2) {
    const Strings cri{"plugins", "io.containerd.grpc.v1.cri"};
    return {cri, cri, cri + Strings{"sandbox_image"}};
  }
  if (version == 3) {
    const Strings images{"plugins", "io.containerd.cri.v1.images"};
    return {images,
            {"plugins", "io.containerd.cri.v1.runtime"},
            images + Strings{"pinned_images", "sandbox"}};
  }
  throw Error{Code::SettingRefused,
              fmt::format("it is of version {}, and we edit versions 2 and 3", version),
              "convert it: 'containerd config dump' prints it in the current version"};
}

std::string hosts_file(const std::string& theirs, const Wishes& wishes) {
  const std::string mirror = toml_string(mirror_url(wishes));
  const std::string host =
      fmt::format("[host.{}]\n  capabilities = [\"pull\", \"resolve\"]\n", mirror);
  const std::string rest = without_block(theirs);
  // Hosts are tried in order, then `server`, which is the upstream unless it is set. Where no
  // upstream can be reached, a miss should fail at once. containerd 1.6 ignores a file with no
  // host.
  const bool upstream_reachable = wishes.proxy || wishes.is_head || !trim(rest).empty();
  return with_block(rest, (upstream_reachable ? "" : "server = " + mirror + "\n") + host,
                    next_section(rest, 0));
}

void mirror_through_folder(const Facts& facts, const Wishes& wishes, const fs::path& folder,
                           const Strings& registries, Draft& draft) {
  if (!registries.empty() && facts.tree.exists(folder / "_default/hosts.toml")) {
    draft.note(
        fmt::format("{}/_default does not apply to the bundle's registries; add its hosts to their "
                    "own hosts.toml",
                    folder.string()));
  }
  for (const auto& registry : registries) {
    draft.edit(folder / registry / "hosts.toml",
               [&](const std::string& text) { return hosts_file(text, wishes); });
  }
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator{facts.tree.locate(folder), absent}) {
    const fs::path file = folder / entry.path().filename() / "hosts.toml";
    const std::string text = facts.tree.text(file);
    if (has(registries, entry.path().filename().native()) || !block_in(text)) continue;
    if (trim(without_block(text)).empty()) {
      draft.remove(file);
    } else {
      draft.edit(file, without_block);
    }
  }
}

void configure_mirrors(const Facts& facts, const Wishes& wishes, const Keys& keys, TomlText& config,
                       Draft& draft) {
  if (!facts.offer) return;
  const Strings& registries = facts.offer->registries;
  const Strings section = keys.images + Strings{"registry"};
  const bool has_inline_tls = std::ranges::any_of(
      config.keys_in(section + Strings{"configs"}),
      [&](const auto& host) { return config.has(section + Strings{"configs", host, "tls"}); });
  // Beside either, config_path would keep the CRI plugin from loading.
  if (has_inline_tls || config.has(section + Strings{"mirrors"})) {
    for (const auto& registry : registries) {
      const Strings key = section + Strings{"mirrors", registry, "endpoint"};
      Strings endpoints = config.strings_at(key);
      std::erase(endpoints, mirror_url(wishes));
      config.set(key, toml_array(Strings{mirror_url(wishes)} + endpoints));
    }
    return;
  }
  const Strings key = section + Strings{"config_path"};
  std::string folder = split(config.string_at(key).value_or(""), ':').front();
  if (folder.empty()) folder = kUsualHostsDir;
  if (!registries.empty())
    config.set(key, toml_string(folder));  // 2.2.0 ignores a list of folders.
  mirror_through_folder(facts, wishes, folder, registries, draft);
}

// A table of a runtime replaces containerd's default for it, so it must name its type.
Strings runtime_table(const Keys& keys, const std::string& name, TomlText& config) {
  Strings table = keys.runtime + Strings{"containerd", "runtimes", name};
  if (!config.has(table + Strings{"runtime_type"})) {
    config.set(table + Strings{"runtime_type"}, toml_string("io.containerd.runc.v2"));
  }
  return table;
}

// These would break the pods of a cluster that is set up otherwise, so only ours gets them.
void configure_for_our_cluster(const Keys& keys, TomlText& config) {
  Strings disabled = config.strings_at({"disabled_plugins"});
  if (std::erase_if(disabled, [](const auto& name) { return name.ends_with("cri"); }) > 0) {
    config.set({"disabled_plugins"}, toml_array(disabled));
  }
  config.set(runtime_table(keys, "runc", config) + Strings{"options", "SystemdCgroup"}, "true");
  if (!config.has(keys.runtime + Strings{"cni", "bin_dirs"})) {
    config.set(keys.runtime + Strings{"cni", "bin_dir"}, toml_string(kCniPluginDir));
  }
}

void configure_nvidia(const Keys& keys, TomlText& config) {
  const Strings containerd = keys.runtime + Strings{"containerd"};
  if (config.has(containerd + Strings{"runtimes", "nvidia"})) return;
  const bool systemd =
      config.is_true(runtime_table(keys, "runc", config) + Strings{"options", "SystemdCgroup"});
  const Strings options = runtime_table(keys, "nvidia", config) + Strings{"options"};
  config.set(options + Strings{"BinaryName"}, toml_string(kNvidiaRuntimePath));
  config.set(options + Strings{"SystemdCgroup"}, systemd ? "true" : "false");
  if (config.string_at(containerd + Strings{"default_runtime_name"}).value_or("runc") == "runc") {
    config.set(containerd + Strings{"default_runtime_name"}, toml_string("nvidia"));
  }
}

std::string configured(const Facts& facts, const Wishes& wishes, const std::string& text,
                       Draft& draft) {
  const bool ours = joins_our_cluster(facts, wishes);
  const bool nvidia = facts.tree.exists(kNvidiaRuntimePath) &&
                      !facts.tree.exists("/etc/containerd/conf.d/99-nvidia.toml");
  if (!ours && !nvidia && !facts.offer) return text;
  TomlText config{text};
  const Strings disabled = config.strings_at({"disabled_plugins"});
  if (!ours && (has(disabled, "cri") || has(disabled, "io.containerd.grpc.v1.cri"))) return text;

  const Keys keys = settle_version(config);
  const std::string untouched = config.text();
  if (ours) configure_for_our_cluster(keys, config);
  configure_mirrors(facts, wishes, keys, config, draft);
  const std::string current = config.string_at(keys.sandbox).value_or(facts.sandbox_image);
  if (const std::string image = sandbox_image_to_set(facts, wishes, current, draft);
      !image.empty()) {
    config.set(keys.sandbox, toml_string(image));
  }
  if (nvidia) configure_nvidia(keys, config);
  if (wishes.nofile &&
      !config
           .string_at(keys.runtime + Strings{"containerd", "runtimes", "runc", "base_runtime_spec"})
           .value_or("")
           .empty()) {
    draft.note("containerd has a base_runtime_spec; an open-file limit in it overrules nofile");
  }
  return config.text() == untouched ? text : config.text();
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
  if (draft.edit(kConfigPath,
                 [&](const std::string& text) { return configured(facts, wishes, text, draft); })) {
    restart_runtime(facts, kContainerdUnit, draft);
  }
}

}  // namespace airgap
