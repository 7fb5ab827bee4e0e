#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include <map>

#include "cli/config/config.hpp"
#include "core/files.hpp"
#include "yaml/value.hpp"

namespace airgap {
namespace {

Node with_login(Node node, const YamlValue& section, const Config& config) {
  if (const auto& user = section["user"]) node.user = user.text();
  node.is_user_given |= static_cast<bool>(section["user"]);
  node.is_port_given |= static_cast<bool>(section["port"]);
  if (const auto& key = section["key"]) node.key = config.local_path(key.text());
  if (const auto& port = section["port"])
    node.port = static_cast<std::uint16_t>(port.number(1, 65535));
  return node;
}

Strings hosts_in(const YamlValue& value) {
  const std::string& pattern = value.text();
  try {
    return expand_hosts(pattern);
  } catch (Error& error) {
    error.cause = value.origin().says(error.cause);
    if (contains(pattern, "@") || contains(pattern, ":")) {
      error.remedy = "give a user or a port as {host: HOST, user: USER, port: PORT}";
    }
    throw;
  }
}

}  // namespace

void read_nodes(const YamlValue& root, Config& config) {
  const YamlValue& ssh = root["ssh"];
  ssh.allow_only({"user", "key", "port", "known_hosts", "config"});
  if (const auto& file = ssh["known_hosts"])
    config.ssh.known_hosts_file = config.local_path(file.text());
  if (const auto& file = ssh["config"]) config.ssh.config_file = config.local_path(file.text());
  const passwd* self = ::getpwuid(::geteuid());
  config.default_login =
      with_login({.user = self != nullptr ? self->pw_name : "root"}, ssh, config);

  std::map<std::string, int> first_line;
  for (const YamlValue* item : root["nodes"].items()) {
    const bool detailed = item->kind() == YamlValue::Kind::Map;
    if (detailed) {
      item->allow_only({"host", "user", "key", "port", "accelerator"});
      if (!(*item)["host"]) throw item->fault("has an entry with no host", "add 'host: ADDRESS'");
    }
    Node node = with_login(config.default_login, *item, config);
    if (const auto& accelerator = (*item)["accelerator"]) {
      node.accelerator = accelerator.text();
      if (!is_word(node.accelerator, "-_.") || node.accelerator.size() > 63) {
        throw accelerator.fault(fmt::format("is '{}'", node.accelerator),
                                "write the type alone, such as T4 or A100-80GB");
      }
    }
    for (const auto& host : hosts_in(detailed ? (*item)["host"] : *item)) {
      node.host = host;
      const auto [first, is_new] = first_line.emplace(lower(node.label()), item->origin().line);
      if (!is_new) {
        throw item->fault(fmt::format("has {} already, on line {}", node.label(), first->second),
                          "list each node once");
      }
      config.nodes.push_back(node);
    }
    if (config.nodes.size() > kMaxNodes) {
      throw item->fault(fmt::format("has more than {} entries", kMaxNodes),
                        "split them over several files");
    }
  }
}

}  // namespace airgap
