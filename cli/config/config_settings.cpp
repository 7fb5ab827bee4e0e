#include <fmt/format.h>

#include "cli/config/config.hpp"
#include "core/address.hpp"
#include "core/url.hpp"
#include "yaml/value.hpp"

// These values end up in files of many syntaxes on the blades, so they may hold only characters
// that are special in none of them. "%" is the exception, and is escaped where it is written.

namespace airgap {
namespace {

// Takes "a, b" as well as [a, b].
Strings checked_words(const YamlValue& list, bool (*fits)(std::string_view), const char* remedy) {
  Strings words;
  for (const YamlValue* item : list.items()) {
    for (auto word : words_of(replace_all(item->text(), ",", " "))) {
      if (word.starts_with("*.")) word.erase(0, 1);
      if (!fits(word)) throw item->fault(fmt::format("has '{}'", word), remedy);
      add_once(words, word);
    }
  }
  return words;
}

bool is_host(std::string_view word) { return is_address(word) || is_host_name(word); }

bool is_proxy_exception(std::string_view word) {
  return contains(word, "/") ? AddressRange::parse(word).has_value() : is_word(word, "-._:");
}

// The value is never repeated in a message: it may hold a password.
std::string read_proxy(const YamlValue& value) {
  const std::string& text = value.text();
  if (contains(text, "://***@")) {
    throw value.fault("has *** in place of its login, which a bundle does not carry",
                      "write USER:PASSWORD there");
  }
  if (!is_word(text, "-._~%:/@[]+=,!*")) {
    throw value.fault("has a space, a quote or one of # $ \\ ` & ; ( ) < > ? { } |",
                      "percent-encode it: in a password, write %23 for # and %24 for $");
  }
  const auto url = Url::parse(text);
  if (!url || url->scheme != "http" || url->path.size() > 1 || !is_host(url->host) ||
      url->port == 0) {
    throw value.fault("is not the address of an HTTP proxy",
                      "write http://HOST:PORT or http://USER:PASSWORD@HOST:PORT");
  }
  return text;
}

// "false" in any of YAML's spellings, "none", or an empty list.
bool is_off(const YamlValue& value) {
  if (value.kind() == YamlValue::Kind::List) return value.children().empty();
  return value.kind() == YamlValue::Kind::Scalar &&
         has({"false", "no", "off", "none"}, lower(value.lines()));
}

void read_settings(const YamlValue& section, Wishes& wishes) {
  section.allow_only({"nofile", "proxy", "no_proxy", "dns", "hosts", "ntp", "fuse", "inotify"});
  for (const char* key : {"nofile", "proxy", "dns", "hosts", "ntp", "inotify"}) {
    if (is_off(section[key])) wishes.turned_off.emplace_back(key);
  }
  const auto is_on = [&](const char* key) { return section[key] && !is_off(section[key]); };
  if (is_on("nofile")) wishes.nofile = section["nofile"].number(1024, kHighestNofile);
  if (is_on("proxy")) wishes.proxy = read_proxy(section["proxy"]);
  wishes.no_proxy = checked_words(section["no_proxy"], is_proxy_exception,
                                  "write names, .domains, addresses or ranges such as 10.0.0.0/8");
  if (is_on("dns"))
    wishes.dns = checked_words(section["dns"], is_address, "write each DNS server's IP address");
  wishes.hosts = section["hosts"] ? section["hosts"].flag() : !wishes.dns.empty();
  if (is_on("ntp"))
    wishes.ntp = checked_words(section["ntp"], is_host, "write each time server's name or address");
  if (const auto& fuse = section["fuse"]) wishes.fuse = fuse.flag();
  if (const auto& inotify = section["inotify"]) wishes.inotify = inotify.flag();
}

std::uint64_t read_size(const YamlValue& value) {
  // A tiny size probably means that the user forgot the unit.
  const auto size = parse_size(value.text());
  if (size && (*size == 0 || *size >= 1 << 16)) return *size;
  throw value.fault(fmt::format("is '{}'", value.text()), "write a size such as 500MB or 20GiB");
}

std::string read_store_dir(const YamlValue& value) {
  const std::string path = fs::path{value.text()}.lexically_normal();
  const std::string_view inner = trim(path, "/");
  if (!path.starts_with('/') || !is_word(inner, "/-_.")) {
    throw value.fault(fmt::format("is '{}'", value.text()),
                      "write an absolute path on the blades, of letters, digits and / - _ .");
  }
  return fmt::format("/{}", inner);
}

}  // namespace

void read_wishes(const YamlValue& root, Config& config) {
  Wishes& wishes = config.wishes;
  read_settings(root["settings"], wishes);
  if (const auto& head = root["head"]) {
    wishes.head = head.text();
    if (!is_address(wishes.head)) {
      throw head.fault(fmt::format("is '{}'", wishes.head),
                       "write the head's IP address on the private LAN");
    }
  }
  if (const auto& store = root["store_dir"]) wishes.store_dir = read_store_dir(store);
  if (const auto& reserve = root["keep_free"]) wishes.keep_free_bytes = read_size(reserve);
  if (const auto& port = root["mirror_port"]) {
    wishes.mirror_port = static_cast<std::uint16_t>(port.number(1024, 65535));
  }
  // The relay still holds its port when the mirror starts.
  if (wishes.mirror_port == kDefaultRelayPort) config.relay_port = kDefaultRelayPort + 1;
  if (const auto& port = root["relay_port"]) {
    config.relay_port = static_cast<std::uint16_t>(port.number(0, 65535));
    if (config.relay_port == wishes.mirror_port) {
      throw port.fault("is the mirror's port too", "choose another, or 0 to copy over SSH alone");
    }
  }
}

}  // namespace airgap
