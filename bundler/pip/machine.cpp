#include "bundler/pip/machine.hpp"

#include <unistd.h>

#include "bundler/pip/uv.hpp"
#include "core/files.hpp"
#include "core/process.hpp"

namespace airgap {
namespace {

using Settings = std::map<std::string, std::string>;

std::vector<fs::path> system_config_folders() {
  std::vector<fs::path> folders;
  for (const auto& folder : split(environment_value("XDG_CONFIG_DIRS").value_or("/etc/xdg"), ':')) {
    folders.emplace_back(folder);
  }
  return folders;
}

fs::path user_config_folder() {
  return environment_value("XDG_CONFIG_HOME").value_or(home_directory() / ".config");
}

std::string readable_text(const fs::path& file) {
  const bool readable = ::access(file.c_str(), R_OK) == 0 && fs::is_regular_file(file);
  return readable ? decode_text(read_file(file)) : "";
}

// In pip's order: a later file wins.
std::vector<fs::path> pip_files() {
  const auto named = environment_value("PIP_CONFIG_FILE");
  if (named == "/dev/null") return {};
  std::vector<fs::path> files;
  for (const auto& folder : system_config_folders()) files.push_back(folder / "pip/pip.conf");
  files.emplace_back("/etc/pip.conf");
  if (!named || !fs::exists(*named)) {
    files.push_back(home_directory() / ".pip/pip.conf");
    files.push_back(user_config_folder() / "pip/pip.conf");
  }
  if (const auto venv = environment_value("VIRTUAL_ENV"))
    files.push_back(fs::path{*venv} / "pip.conf");
  if (named) files.emplace_back(*named);
  return files;
}

void read_ini(const std::string& text, std::map<std::string, Settings>& sections) {
  std::string section;
  std::string* value = nullptr;
  for (const auto& line : lines_of(text)) {
    const std::string_view content = trim(line);
    if (content.empty() || content.starts_with('#') || content.starts_with(';')) continue;
    const std::size_t mark = content.find_first_of("=:");
    if (value != nullptr && (line.starts_with(' ') || line.starts_with('\t'))) {
      *value = trim(*value + " " + std::string{content});
    } else if (content.starts_with('[')) {
      section = trim(content, "[] ");
      value = nullptr;
    } else if (mark != std::string_view::npos) {
      value = &sections[section][replace_all(lower(trim(content.substr(0, mark))), "_", "-")];
      *value = trim(content.substr(mark + 1));
    }
  }
}

Settings pip_settings() {
  std::map<std::string, Settings> sections;
  for (const auto& file : pip_files()) read_ini(readable_text(file), sections);
  Settings settings;
  for (const std::string key : {"index-url", "extra-index-url", "find-links", "no-index",
                                "trusted-host", "cert", "client-cert", "proxy"}) {
    for (const char* section : {"global", "download", "install"}) {
      if (sections[section].contains(key)) settings[key] = sections[section][key];
    }
    const std::string variable = "PIP_" + upper(replace_all(key, "-", "_"));
    if (const auto value = environment_value(variable.c_str())) settings[key] = *value;
  }
  return settings;
}

void learn_uv_logins(Access& access) {
  std::vector<fs::path> files{"/etc/uv/uv.toml", user_config_folder() / "uv/uv.toml"};
  for (const auto& folder : system_config_folders()) files.push_back(folder / "uv/uv.toml");
  if (const auto named = environment_value("UV_CONFIG_FILE")) files.emplace_back(*named);
  Settings named_indexes;
  for (const auto& file : files) {
    const std::string text = readable_text(file);
    access.learn_from(text);
    named_indexes.merge(named_indexes_in(text));
  }
  for (const char* name : kUvIndexVariables) {
    const std::string value = environment_value(name).value_or("");
    access.learn_from(value);
    for (const auto& word : words_of(value)) {
      const std::size_t mark = word.find('=');
      if (mark < word.find("://")) named_indexes[word.substr(0, mark)] = word.substr(mark + 1);
    }
  }
  for (const auto& [name, url] : named_indexes) {
    const std::string prefix =
        "UV_INDEX_" + upper(replace_all(replace_all(name, "-", "_"), ".", "_"));
    access.add_login(url, environment_value((prefix + "_USERNAME").c_str()).value_or(""),
                     environment_value((prefix + "_PASSWORD").c_str()).value_or(""));
  }
  for (const auto& host : words_of(environment_value("UV_INSECURE_HOST").value_or(""))) {
    access.unverified_hosts.push_back(host);
  }
  if (const auto file = environment_value("SSL_CLIENT_CERT")) access.client_certificate = *file;
}

}  // namespace

PipIndexes read_pip_configuration(Access& access) {
  Settings settings = pip_settings();
  PipIndexes indexes{.primary = settings["index-url"],
                     .extra = words_of(settings["extra-index-url"]),
                     .trusted_hosts = words_of(settings["trusted-host"]),
                     .none = has({"1", "true", "yes", "on"}, lower(settings["no-index"]))};
  for (const auto& place : words_of(settings["find-links"])) {
    // pip passes over a folder that is not there; uv would stop.
    const fs::path folder = path_in_url(place).value_or(place);
    if (is_web_url(place)) {
      indexes.find_links.push_back(place);
    } else if (fs::exists(folder)) {
      indexes.find_links.push_back(url_of_path(fs::absolute(folder)));
    }
  }
  if (fs::is_regular_file(settings["cert"])) access.ca_file = fs::absolute(settings["cert"]);
  if (!settings["client-cert"].empty()) access.client_certificate = settings["client-cert"];
  if (!settings["proxy"].empty()) {
    access.proxies["http"] = access.proxies["https"] = settings["proxy"];
  }
  learn_logins(indexes, access);
  learn_uv_logins(access);
  return indexes;
}

void learn_logins(const PipIndexes& indexes, Access& access) {
  access.learn_from(
      join({indexes.primary, join(indexes.extra, " "), join(indexes.find_links, " ")}, " "));
  for (const auto& host : indexes.trusted_hosts) add_once(access.unverified_hosts, host);
}

}  // namespace airgap
