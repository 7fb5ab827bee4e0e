#include "node-setup/ssh/route.hpp"

#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>

#include "core/files.hpp"
#include "core/process.hpp"

namespace airgap {
namespace {

using SshSettings = std::map<std::string, Strings>;

std::string first_of(const SshSettings& settings, const std::string& key,
                     const std::string& usual = "") {
  const auto found = settings.find(key);
  return found == settings.end() ? usual : found->second.at(0);
}

// ssh itself finds its configuration through the password file, never through HOME.
Strings ssh_with_config(const SshOptions& options) {
  static const fs::path own = [] {
    const passwd* self = ::getpwuid(::geteuid());
    return fs::path{self != nullptr ? self->pw_dir : ""};
  }();
  fs::path file = options.config_file;
  if (const fs::path usual = home_directory() / ".ssh/config";
      file.empty() && own != home_directory()) {
    if (fs::exists(usual)) file = usual;
  }
  return file.empty() ? Strings{"ssh"} : Strings{"ssh", "-F", file};
}

// Starting ssh for each node takes as long as all the rest of an idle setup's work on the head.
bool has_ssh_config(const SshOptions& options) {
  std::error_code absent;
  if (!options.config_file.empty() ||
      ::access((home_directory() / ".ssh/config").c_str(), F_OK) == 0 ||
      fs::directory_iterator{"/etc/ssh/ssh_config.d", absent} != fs::directory_iterator{})
    return true;
  return std::ranges::any_of(
      lines_of(read_file_if_present("/etc/ssh/ssh_config").value_or("")), [](const auto& line) {
        const Strings words = words_of(lower(line));
        return !words.empty() && !words[0].starts_with('#') &&
               line != "Include /etc/ssh/ssh_config.d/*.conf" &&
               !has({"host", "sendenv", "hashknownhosts", "gssapiauthentication"}, words[0]);
      });
}

SshSettings ssh_settings_for(const Node& node, const SshOptions& options) {
  if (!has_ssh_config(options) || (options.config_file.empty() && !find_on_path("ssh"))) return {};
  Command command{.argv = ssh_with_config(options), .timeout = std::chrono::seconds{30}};
  if (node.is_user_given) command.argv.insert(command.argv.end(), {"-l", node.user});
  if (node.is_port_given)
    command.argv.insert(command.argv.end(), {"-p", std::to_string(node.port)});
  command.argv.insert(command.argv.end(), {"-G", "--", node.host});
  SshSettings settings;
  for (const auto& line : lines_of(run_checked(
           command, Code::Config,
           "correct your SSH configuration, or set 'ssh: {config: /dev/null}' in airgap.yaml"))) {
    if (const auto gap = line.find(' '); gap != std::string::npos)
      settings[line.substr(0, gap)].push_back(line.substr(gap + 1));
  }
  return settings;
}

std::string with_tokens(std::string_view text, const Node& node, const SshRoute& route) {
  const std::map<char, std::string> tokens{{'%', "%"},
                                           {'d', home_directory()},
                                           {'h', route.endpoint.host},
                                           {'n', node.host},
                                           {'k', route.recorded_as.host},
                                           {'p', std::to_string(route.endpoint.port)},
                                           {'r', route.user},
                                           {'u', environment_value("USER").value_or("")}};
  std::string whole = text.starts_with("~/") ? home_directory().string() : "";
  for (std::size_t at = whole.empty() ? 0 : 1; at < text.size(); ++at) {
    const bool is_token = text[at] == '%' && at + 1 < text.size() && tokens.contains(text[at + 1]);
    whole += is_token ? tokens.at(text[++at]) : std::string{text[at]};
  }
  return whole;
}

// OpenSSH connects through the jump hosts, so all of their ssh_config options apply.
Strings jump_command(const std::string& hops, const Endpoint& target, const SshOptions& options) {
  Strings argv = ssh_with_config(options);
  argv.insert(argv.end(),
              {"-o", "BatchMode=yes", "-o", "ConnectTimeout=10", "-o", "ServerAliveInterval=15"});
  if (options.accept_new) argv.insert(argv.end(), {"-o", "StrictHostKeyChecking=accept-new"});
  const std::size_t comma = hops.rfind(',');
  if (comma != std::string::npos) argv.insert(argv.end(), {"-J", hops.substr(0, comma)});
  const std::string last = hops.substr(comma + 1);
  argv.insert(argv.end(),
              {"-W", target.text(), "--", last.starts_with("ssh://") ? last : "ssh://" + last});
  return argv;
}

void choose_keys(const SshSettings& settings, const Node& node, SshRoute& route) {
  // What ssh lists when the configuration names no key.
  const Strings usual{"~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"};
  const Strings listed = settings.contains("identityfile") ? settings.at("identityfile") : usual;
  const bool is_default =
      std::ranges::all_of(usual, [&](const auto& name) { return has(listed, name); }) &&
      std::ranges::all_of(listed, [&](const auto& name) {
        return has(usual, name) || has({"~/.ssh/id_ecdsa_sk", "~/.ssh/id_ed25519_sk",
                                        "~/.ssh/id_xmss", "~/.ssh/id_dsa"},
                                       name);
      });
  route.named_keys_first = first_of(settings, "identitiesonly") == "yes";
  if (!node.key.empty()) route.keys.push_back(node.key);
  for (const auto& name : is_default ? usual : listed) {
    const fs::path key = with_tokens(name, node, route);
    if (!is_default) route.keys.push_back(key);
    if (is_default && node.key.empty() && fs::exists(key)) route.fallback_keys.push_back(key);
  }
  const std::string agent = first_of(settings, "identityagent", "SSH_AUTH_SOCK");
  if (agent == "SSH_AUTH_SOCK" || agent.starts_with('$')) {
    route.agent_socket = environment_value(std::string{trim(agent, "${}")}.c_str());
  } else if (agent != "none") {
    route.agent_socket = with_tokens(agent, node, route);
  }
}

std::vector<fs::path> known_hosts_files(const SshSettings& settings, const SshOptions& options) {
  std::vector<fs::path> files;
  const std::string listed = first_of(settings, "userknownhostsfile");
  if (options.known_hosts_file.empty() && !listed.ends_with("/.ssh/known_hosts2")) {
    for (const auto& name : words_of(listed)) {
      // Host keys are checked even where ssh is told to forget them.
      if (name != "/dev/null" && name != "none") files.emplace_back(name);
    }
  }
  files.push_back(options.known_hosts_file.empty() ? home_directory() / ".ssh/known_hosts"
                                                   : options.known_hosts_file);
  files.emplace_back("/etc/ssh/ssh_known_hosts");
  return files;
}

}  // namespace

SshRoute SshRoute::to(const Node& node, const SshOptions& options) {
  const SshSettings settings = ssh_settings_for(node, options);
  SshRoute route{.endpoint = {first_of(settings, "hostname", node.host),
                              static_cast<std::uint16_t>(
                                  parse_number(first_of(settings, "port")).value_or(node.port))},
                 .user = first_of(settings, "user", node.user),
                 .known_hosts = known_hosts_files(settings, options)};
  route.segment_bytes = options.segment_bytes;
  const std::string alias = first_of(settings, "hostkeyalias");
  route.recorded_as = alias.empty() ? route.endpoint : Endpoint{alias, 22};
  choose_keys(settings, node, route);
  if (const std::string file = first_of(settings, "revokedhostkeys", "none"); file != "none")
    route.revoked_keys = with_tokens(file, node, route);
  if (const std::string hops = first_of(settings, "proxyjump"); !hops.empty()) {
    route.proxy_command = jump_command(hops, route.endpoint, options);
  } else if (const std::string line = first_of(settings, "proxycommand"); !line.empty()) {
    route.proxy_command = {"/bin/sh", "-c", "exec " + with_tokens(line, node, route)};
  }
  for (const char* name : {"CertificateFile", "PKCS11Provider"}) {
    if (settings.contains(lower(name))) route.ignored_options.emplace_back(name);
  }
  return route;
}

}  // namespace airgap
