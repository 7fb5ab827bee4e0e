#include "bundler/apt/list.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bundler/access.hpp"
#include "bundler/apt/keyring.hpp"
#include "core/deb822.hpp"
#include "core/files.hpp"

namespace airgap {
namespace {

Error malformed(const Origin& origin) {
  return {
      Code::Config, origin.says("this is not an apt source"),
      "write 'deb [signed-by=KEYRING] URI SUITE COMPONENT...', or name a .list or .sources file"};
}

// Cloud images name their mirror through a file that lists it.
std::string first_mirror(const std::string& uri) {
  const auto list = path_in_url(uri.substr(std::string_view{"mirror+"}.size()));
  for (const auto& word : words_of(list ? read_file_if_present(*list).value_or("") : "")) {
    if (is_web_url(word)) return word;
  }
  return uri;
}

void add(AptEntry entry, std::vector<AptEntry>& entries) {
  if (entry.uri.starts_with("mirror+")) entry.uri = first_mirror(entry.uri);
  if (entry.uri.starts_with("copy:")) entry.uri.replace(0, 4, "file");
  if (const auto path = path_in_url(entry.uri)) {
    entry.uri = url_of_path((entry.folder / *path).lexically_normal());
  }
  while (entry.uri.ends_with('/')) entry.uri.pop_back();
  if (!contains(entry.uri, ":") || entry.components.empty() != entry.suite.ends_with('/') ||
      has(split(entry.suite, '/'), "..")) {
    throw malformed(entry.origin);
  }
  const auto same = std::ranges::find_if(entries, [&](const AptEntry& other) {
    return other.uri == entry.uri && other.suite == entry.suite &&
           other.architectures == entry.architectures;
  });
  if (same == entries.end()) {
    entries.push_back(std::move(entry));
    return;
  }
  for (const auto& component : entry.components) add_once(same->components, component);
}

void read_paragraph(const std::string& text, const AptEntry& place,
                    std::vector<AptEntry>& entries) {
  const auto words = [&](std::string_view name) { return words_of(control_field(text, name)); };
  if (words("Types").empty() || words("URIs").empty() || words("Suites").empty()) {
    throw malformed(place.origin);
  }
  if (!has(words("Types"), "deb") || words("Enabled") == Strings{"no"}) return;
  AptEntry entry = place;
  entry.components = words("Components");
  entry.architectures = words("Architectures");
  entry.signed_by = control_field(text, "Signed-By");
  entry.trusted = words("Trusted") == Strings{"yes"};
  entry.check_valid_until = words("Check-Valid-Until") != Strings{"no"};
  for (const auto& uri : words("URIs")) {
    for (const auto& suite : words("Suites")) {
      entry.uri = uri;
      entry.suite = suite;
      add(entry, entries);
    }
  }
}

}  // namespace

void read_sources_line(const Wanted& line, const fs::path& folder, std::vector<AptEntry>& entries) {
  std::string text{trim(line.text.substr(0, line.text.find('#')))};
  if (text.empty() || text.starts_with("deb-src")) return;
  if (!text.starts_with("deb ") && !text.starts_with("deb\t")) throw malformed(line.origin);
  text = trim(text.substr(3));

  AptEntry entry{.folder = folder, .origin = line.origin};
  if (text.starts_with('[')) {
    const std::size_t end = text.find(']');
    if (end == std::string::npos) throw malformed(line.origin);
    for (const auto& option : words_of(text.substr(1, end - 1))) {
      const std::string value = option.substr(option.find('=') + 1);
      if (option.starts_with("signed-by=")) entry.signed_by = value;
      if (option.starts_with("arch=")) entry.architectures = split(value, ',');
      if (option == "trusted=yes") entry.trusted = true;
      if (option == "check-valid-until=no") entry.check_valid_until = false;
    }
    text.erase(0, end + 1);
  }
  // A disc's label has spaces in it, and a disc is of no use here.
  if (trim(text).starts_with("cdrom:")) return;
  const Strings words = words_of(text);
  if (words.size() < 2) throw malformed(line.origin);
  entry.uri = words[0];
  entry.suite = words[1];
  entry.components.assign(words.begin() + 2, words.end());
  add(std::move(entry), entries);
}

void read_sources_file(const fs::path& path, const std::string& shown,
                       std::vector<AptEntry>& entries) {
  AptEntry place{.folder = path.parent_path(), .origin = {shown}};
  std::string paragraph;
  int number = 0;
  for (const auto& line :
       lines_of(decode_text(read_file_up_to(4, "a list of apt sources", path)) + "\n\n")) {
    ++number;
    if (path.extension() != ".sources") {
      read_sources_line({line, {shown, number}}, place.folder, entries);
    } else if (trim(line).empty()) {
      if (!paragraph.empty()) read_paragraph(std::exchange(paragraph, {}), place, entries);
    } else if (!line.starts_with('#')) {
      if (paragraph.empty()) place.origin.line = number;
      paragraph += line + "\n";
    }
  }
}

void keep_entries_for(const std::string& architecture, std::vector<AptEntry>& entries) {
  std::erase_if(entries, [&](const AptEntry& entry) {
    return !entry.architectures.empty() && !has(entry.architectures, architecture);
  });
  for (AptEntry& entry : entries) {
    for (std::string* text : {&entry.uri, &entry.suite})
      *text = replace_all(*text, "$(ARCH)", architecture);
  }
}

std::string keys_for(const AptEntry& entry,
                     const std::function<std::string(const std::string& path)>& read,
                     const std::function<std::string()>& trusted_keys) {
  if (entry.trusted) return {};
  std::string keys = binary_keys(entry.signed_by);
  if (!keys.empty()) return keys;
  for (const auto& word : words_of(replace_all(entry.signed_by, ",", " "))) {
    const bool is_fingerprint = word.size() >= 40 && from_hex(word.substr(0, 40));
    if (is_fingerprint) continue;
    const std::string more = binary_keys(read(word));
    if (more.empty()) {
      throw Error{Code::Config, entry.origin.says(fmt::format("'{}' holds no OpenPGP key", word)),
                  "make it with 'gpg --export', with or without --armor"};
    }
    keys += more;
  }
  if (keys.empty()) keys = trusted_keys();
  if (keys.empty()) {
    throw Error{Code::Config, entry.origin.says("no key is known for this apt source"),
                "add [signed-by=KEYRING] to it"};
  }
  return keys;
}

}  // namespace airgap
