#include "agent/setup/checks.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include "agent/doctor/probes.hpp"
#include "agent/setup/debs.hpp"
#include "agent/setup/python_runtime_build.hpp"
#include "core/address.hpp"
#include "core/url.hpp"
#include "settings/neighbours/firewall_rule.hpp"

namespace airgap {
namespace {

constexpr std::uint16_t kNtpPort = 123;

void require_answer(std::string_view key, const Wishes& wishes, Endpoint server,
                    void (*probe)(const Endpoint&)) try {
  for (const auto& peer : wishes.peers) {
    if (wishes.hosts && !peer.address.empty() && has(peer.names, server.host))
      server.host = peer.address;
  }
  for (const auto& dns : wishes.dns) {
    if (is_address(server.host)) break;
    server.host = look_up_at({dns, kDnsPort}, server.host).value_or(server.host);
  }
  probe(server);
} catch (const Error& error) {
  throw Error{Code::ServerSilent,
              fmt::format("the server in settings.{} does not answer there: {}", key, error.cause),
              fmt::format("start that server, or leave settings.{} out: it is not needed. If a "
                          "firewall on it blocks the port, open that, as with '{}'",
                          key,
                          rule_that_opens("ufw", server,
                                          probe == probe_proxy ? Protocol::Tcp : Protocol::Udp))};
}

dev_t device_of(const fs::path& path) {
  struct stat status{};
  check_errno(::stat(nearest_existing(path).c_str(), &status), "examine", path.native());
  return status.st_dev;
}

struct Need {
  fs::path path;
  std::uint64_t bytes = 0;
};

}  // namespace

// By default the kubelet evicts pods when less than 15 % of its file system is free.
std::uint64_t reserve_bytes(const Facts& facts, const Wishes& wishes, const fs::path& real) {
  if (wishes.keep_free_bytes) return *wishes.keep_free_bytes;
  const bool kubelets = device_of(real) == device_of("/var/lib/kubelet") ||
                        device_of(real) == device_of("/var/lib/containerd");
  return facts.live && kubelets ? fs::space(real).capacity / 100 * 15 : 0;
}

void check_target(const Facts& facts, const Target& target) {
  const auto refuse = [](std::string_view key, const std::string& found,
                         const std::string& wanted) {
    throw Error{Code::WrongTarget, fmt::format("it is {}, but the bundle is for {}", found, wanted),
                fmt::format("set target.{} to {} and run 'sky-airgap bundle' again", key, found)};
  };
  if (!facts.live && this_arch() != target.arch) {
    throw Error{
        Code::WrongTarget,
        fmt::format("the bundle is for {}, and its mirror needs an agent for that", target.arch),
        fmt::format("run this on a machine that is {}", target.arch)};
  }
  if (this_arch() != target.arch) refuse("arch", this_arch(), target.arch);
  std::string os = os_from_release_file(facts.tree.text("/etc/os-release"));
  if (os.empty()) os = os_from_release_file(facts.tree.text("/usr/lib/os-release"));
  if (!os.empty() && os != target.os) refuse("os", os, target.os);
}

bool is_image_layout(const fs::path& folder) { return fs::exists(folder / "oci-layout"); }

void check_store(const Facts& facts, const Wishes& wishes) {
  const auto refuse = [&](const std::string& problem, const std::string& remedy) {
    throw Error{Code::SettingRefused, fmt::format("store_dir, {}, {}", wishes.store_dir, problem),
                remedy};
  };
  if (is_image_layout(facts.tree.locate(wishes.store_dir)))
    refuse("holds an OCI image layout", "give store_dir a folder of its own");
  // The mirror runs as a user of its own, with a private /tmp and /var/tmp.
  for (fs::path folder = facts.tree.resolve(wishes.store_dir); folder != "/";
       folder = folder.parent_path()) {
    if (folder == facts.tree.resolve("/tmp") || folder == facts.tree.resolve("/var/tmp")) {
      refuse("is under " + folder.string() + ", which the mirror cannot see and the system cleans",
             "choose another folder, such as /srv/sky-airgap");
    }
    const auto entry = facts.tree.read(folder);
    if (entry && entry->kind == Entry::Kind::Folder && (entry->mode & S_IXOTH) == 0) {
      refuse("is closed to the mirror's user at " + folder.string(),
             fmt::format("choose another folder, or run 'chmod o+x {}' there", folder.string()));
    }
  }
}

void check_servers(const Wishes& wishes) {
  if (wishes.is_head) return;  // The head gets no DNS, NTP or proxy settings.
  for (const auto& server : wishes.dns)
    require_answer("dns", wishes, {server, kDnsPort}, probe_dns);
  for (const auto& server : wishes.ntp)
    require_answer("ntp", wishes, {server, kNtpPort}, probe_ntp);
  if (const auto proxy = Url::parse(wishes.proxy.value_or(""))) {
    require_answer("proxy", wishes, {proxy->host, proxy->port_or_default()}, probe_proxy);
  }
}

void check_mirror_port(const Facts& facts, const Wishes& wishes) try {
  const auto config = installed_mirror_config(facts.tree);
  if (config && config->port == wishes.mirror_port && facts.active_units.contains(kMirrorUnit)) {
    return;
  }
  listen_on({"127.0.0.1", wishes.mirror_port});
  if (!wishes.address.empty()) listen_on({wishes.address, wishes.mirror_port});
} catch (Error& error) {
  error.remedy = "set mirror_port in airgap.yaml, or stop the program that has this port";
  throw;
}

void check_disk_space(const Facts& facts, const Wishes& wishes, const Content& content,
                      const std::vector<Change>& changes) {
  std::map<dev_t, Need> needs;
  const auto need = [&](const fs::path& path, std::uint64_t bytes) {
    if (bytes == 0) return;
    needs.try_emplace(device_of(facts.tree.locate(path)), Need{path}).first->second.bytes += bytes;
  };
  need(wishes.store_dir, content.missing_bytes());
  need("/usr", installed_size_bytes(content, facts.debs_to_install));
  for (const auto& change : changes) {
    const auto* step = std::get_if<ActionChange>(&change.what);
    if (step != nullptr && step->action.verb == Verb::BuildPythonRuntime) {
      need(step->action.arguments.at(0), python_runtime_size_bytes(content));
    }
  }

  for (const auto& [device, wanted] : needs) {
    const fs::path real = nearest_existing(facts.tree.locate(wanted.path));
    const std::uint64_t free = fs::space(real).available;
    const std::uint64_t reserve = reserve_bytes(facts, wishes, real);
    if (free >= wanted.bytes + reserve) continue;
    throw Error{Code::DiskFull,
                fmt::format("'{}' has {} free; the bundle needs {}{}", wanted.path.string(),
                            human_size(free), human_size(wanted.bytes),
                            reserve == 0 ? ""
                                         : fmt::format(", and {} must stay free for the kubelet",
                                                       human_size(reserve))),
                fmt::format("free {} there, or set store_dir to a larger disk{}",
                            human_size(wanted.bytes + reserve - free),
                            reserve == 0 ? "" : ", or lower keep_free")};
  }
}

}  // namespace airgap
