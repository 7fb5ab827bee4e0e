#include <fmt/format.h>

#include "core/error.hpp"
#include "core/url.hpp"
#include "settings/containers/containerd_config.hpp"
#include "settings/engine/block.hpp"
#include "settings/neighbours/config_files.hpp"
#include "settings/paths.hpp"
#include "settings/settings.hpp"

namespace airgap {
namespace {

constexpr const char* kUsualHostsDir = "/etc/containerd/certs.d";
constexpr const char* kDockerCertsDir = "/etc/docker/certs.d";
constexpr const char* kAnswersDirectly = "# The registry itself answers this node.\n";

std::string their_hosts_in(const Tree& tree, const fs::path& folder) {
  std::string text = without_block(tree.text(folder / "hosts.toml"));
  return trim(text).empty() ? "" : text;
}

// containerd finds certificates by file extension only in a folder that has no hosts.toml.
std::string certificates_in(const Tree& tree, const fs::path& folder) {
  Strings authorities;
  Strings clients;
  for (const fs::path& file : paths_matching(tree, folder / "*.crt")) authorities.push_back(file);
  for (const fs::path& file : paths_matching(tree, folder / "*.cert")) {
    const fs::path key = fs::path{file}.replace_extension(".key");
    clients.push_back(toml_array({file, tree.exists(key) ? key.string() : ""}));
  }
  return (authorities.empty() ? "" : "ca = " + toml_array(authorities) + "\n") +
         (clients.empty() ? "" : "client = [" + join(clients, ", ") + "]\n");
}

// The folder's host configuration, rewritten to work from another folder.
std::string moved_from(const Tree& tree, const fs::path& folder) {
  std::string text = their_hosts_in(tree, folder);
  if (text.empty()) return certificates_in(tree, folder);
  for (const std::string quote : {"\"", "'"}) {
    for (const auto& word : split(text, quote[0])) {
      std::error_code absent;
      if (!word.starts_with('/') && fs::is_regular_file(tree.locate(folder / word), absent))
        text = replace_all(text, quote + word + quote, toml_string(folder / word));
    }
  }
  return text.ends_with('\n') ? text : text + "\n";
}

// In the order in which containerd looks for them. It takes the first that exists.
std::vector<fs::path> folders_for(const Strings& roots, const std::string& registry) {
  std::vector<fs::path> folders;
  for (const fs::path root : roots) {
    if (contains(registry, ":")) folders.push_back(root / (replace_all(registry, ":", "_") + "_"));
    folders.insert(folders.end(), {root / registry, root / "_default"});
  }
  return folders;
}

bool has_own_proxy(const Tree& tree, const Wishes& wishes) {
  const auto sets_proxy = [&](const ConfigLine& line) {
    if (line.is_ours() && has(wishes.turned_off, "proxy")) return false;
    return contains(lower(line.text), "http_proxy=") || contains(lower(line.text), "https_proxy=");
  };
  std::vector<fs::path> manager = drop_ins_of(tree, "systemd/system.conf.d");
  manager.emplace_back("/etc/systemd/system.conf");
  return std::ranges::any_of(unit_variables(tree, kContainerdUnit), sets_proxy,
                             &UnitVariable::line) ||
         std::ranges::any_of(config_lines(tree, manager), sets_proxy);
}

// Hosts are tried in order, and then `server`, which is the registry itself unless it is set. Where
// the node has no way to the registry, a miss should fail at once.
std::string last_resort(const Facts& facts, const Wishes& wishes, const std::string& registry,
                        const std::string& old_text) {
  if (wishes.proxy || wishes.is_head || has_own_proxy(facts.tree, wishes)) return {};
  // Once the registry has answered, it is not probed again, so a later outage does not drop it.
  const std::string old_block = block_in(old_text).value_or("");
  const auto url = Url::parse("https://" + registry);
  if (contains(old_block, kAnswersDirectly) ||
      (!old_block.starts_with("server") && url &&
       facts.answers({url->host, url->port_or_default()}))) {
    return kAnswersDirectly;
  }
  return "server = " + toml_string(mirror_url(wishes)) + "\n";
}

fs::path write_hosts_file(const Facts& facts, const Wishes& wishes, const Strings& roots,
                          const std::string& registry, Draft& draft) {
  const std::vector<fs::path> folders = folders_for(roots, registry);
  const auto first =
      std::ranges::find_if(folders, [&](const auto& f) { return facts.tree.exists(f); });
  const fs::path folder = first != folders.end() && first->filename() != "_default"
                              ? *first
                              : fs::path{roots.front()} / registry;
  std::string inherited;
  for (auto other = first; other != folders.end() && inherited.empty(); ++other)
    inherited = moved_from(facts.tree, *other);
  // containerd 1.6 ignores a file with no host.
  const std::string host = fmt::format("[host.{}]\n  capabilities = [\"pull\", \"resolve\"]\n",
                                       toml_string(mirror_url(wishes)));
  draft.edit(folder / "hosts.toml", [&](const std::string& text) {
    if (std::string rest = their_hosts_in(facts.tree, folder); !rest.empty()) {
      if (has(TomlText{rest}.keys_in({"host"}), mirror_url(wishes))) return rest;
      return with_block(rest, host, next_section(rest, 0));
    }
    if (inherited.empty())
      return with_block(text, last_resort(facts, wishes, registry, text) + host);
    // This file hides _default and the certificates, so it repeats what they say.
    std::string body = inherited;
    if (!has(TomlText{body}.keys_in({"host"}), mirror_url(wishes)))
      body.insert(std::min(next_section(body, 0), body.size()), host);
    return with_block(text, body);
  });
  return folder;
}

void mirror_through_folders(const Facts& facts, const Wishes& wishes, const Strings& roots,
                            const Strings& registries, Draft& draft) {
  std::set<fs::path> in_use;
  for (const auto& registry : registries)
    in_use.insert(write_hosts_file(facts, wishes, roots, registry, draft));
  for (const fs::path root : roots) {
    for (const fs::path& file : paths_matching(facts.tree, root / "*/hosts.toml")) {
      const fs::path folder = file.parent_path();
      if (in_use.contains(folder) || !block_in(facts.tree.text(file))) continue;
      if (!their_hosts_in(facts.tree, folder).empty()) {
        draft.edit(file, without_block);
        continue;
      }
      draft.remove(file);
      // An empty folder would go on hiding _default.
      if (paths_matching(facts.tree, folder / "*").size() == 1) draft.remove(folder);
    }
  }
}

void mirror_inline(const Strings& registries, const std::string& mirror, ContainerdConfig& config,
                   Draft& draft) {
  const Strings for_all =
      config.strings_at(CriPart::Images, {"registry", "mirrors", "*", "endpoint"});
  for (const auto& registry : registries) {
    const Strings key{"registry", "mirrors", registry, "endpoint"};
    Strings theirs = config.strings_at(CriPart::Images, key);
    std::erase(theirs, mirror);
    // A registry's own entry overrides "*", so a new entry starts with the endpoints of "*".
    if (theirs.empty()) theirs = for_all;
    note_hidden_endpoints(registry, theirs, for_all, config.deciding_file(), draft);
    Strings endpoints{mirror};
    for (const auto& endpoint : theirs) add_once(endpoints, endpoint);
    config.set_list(CriPart::Images, key, endpoints);
  }
}

}  // namespace

void mirror_registries(const Facts& facts, const Wishes& wishes, ContainerdConfig& config,
                       Draft& draft) {
  if (!facts.offer) return;
  const bool has_inline_tls = std::ranges::any_of(
      config.keys_in(CriPart::Images, {"registry", "configs"}), [&](const auto& host) {
        return config.has(CriPart::Images, {"registry", "configs", host, "tls"});
      });
  // With inline TLS or mirror settings, config_path would keep the CRI plugin from loading.
  if (config.hosts_folders().empty() &&
      (has_inline_tls || config.has(CriPart::Images, {"registry", "mirrors"}))) {
    return mirror_inline(facts.offer->registries, mirror_url(wishes), config, draft);
  }

  const Strings key{"registry", "config_path"};
  Strings roots = split(config.string_at(CriPart::Images, key).value_or(""), ':');
  std::erase(roots, "");
  if (roots.empty()) {
    roots = {kUsualHostsDir};
    // From containerd 2.2 on, the default has Docker's folder too.
    if (config.version() >= 3 && facts.tree.exists(kDockerCertsDir))
      roots.emplace_back(kDockerCertsDir);
  }
  if (!facts.offer->registries.empty()) {
    config.set(CriPart::Images, key, toml_string(join(roots, ":")));
    // From 2.1 on, pulls use the transfer service, which misreads a list of folders as one path.
    if (roots.size() > 1) config.use_local_image_pull();
  }
  mirror_through_folders(facts, wishes, roots, facts.offer->registries, draft);
}

}  // namespace airgap
