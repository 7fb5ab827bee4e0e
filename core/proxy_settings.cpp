#include "core/proxy_settings.hpp"

#include <algorithm>

#include "core/address.hpp"

namespace airgap {

std::map<std::string, std::string> variables_in(const Strings& assignments) {
  std::map<std::string, std::string> variables;
  for (const auto& line : assignments) {
    const std::size_t equals = line.find('=');
    if (equals == std::string::npos || trim(line).starts_with('#')) continue;
    std::string_view value = std::string_view{line}.substr(equals + 1);
    if (value.starts_with("$'")) value.remove_prefix(1);  // How systemctl quotes.
    variables[replace_all(std::string{trim(line.substr(0, equals))}, "export ", "")] =
        trim(value, "\"' ");
  }
  return variables;
}

bool is_ipv6_range(const std::string& entry) {
  return contains(entry, ":") && contains(entry, "/") && AddressRange::parse(entry);
}

bool ProxySettings::swallows(const std::string& range) const {
  if (proxy.empty()) return false;
  const auto covers = [&](const std::string& entry) {
    const auto exempt = AddressRange::parse(entry);
    if (exempt) return exempt->covers(range);
    return entry == "*" || ("." + range).ends_with("." + std::string{trim(entry, "*.")});
  };
  return exceptions.empty() || !std::ranges::all_of(exceptions, [&](const Strings& list) {
           return std::ranges::any_of(list, covers);
         });
}

ProxySettings proxy_settings_in(const std::map<std::string, std::string>& variables) {
  ProxySettings settings;
  for (const auto& [name, value] : variables) {
    if (lower(name) == "no_proxy")
      settings.exceptions.push_back(words_of(replace_all(value, ",", " ")));
    if (lower(name) == "http_proxy" && !value.empty()) settings.proxy = value;
  }
  return settings;
}

}  // namespace airgap
