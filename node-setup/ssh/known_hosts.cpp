#include "node-setup/ssh/known_hosts.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fnmatch.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <sys/stat.h>

#include <algorithm>

#include "core/digest.hpp"
#include "core/error.hpp"
#include "core/files.hpp"

namespace airgap {
namespace {

const unsigned char* unsigned_bytes(const std::string& text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::string recorded_name(const Endpoint& host) {
  return host.port == 22 ? lower(host.host) : fmt::format("[{}]:{}", lower(host.host), host.port);
}

// "|1|SALT|HASH", both in base64, where HASH is the HMAC-SHA1 of the name.
bool matches_hashed(const std::string& pattern, const std::string& name) {
  const Strings parts = split(pattern, '|');
  const auto salt = parts.size() == 4 ? from_base64(parts[2]) : std::nullopt;
  if (!salt) return false;
  std::array<unsigned char, EVP_MAX_MD_SIZE> hash{};
  unsigned size = 0;
  HMAC(EVP_sha1(), salt->data(), static_cast<int>(salt->size()), unsigned_bytes(name), name.size(),
       hash.data(), &size);
  return to_base64({reinterpret_cast<const char*>(hash.data()), size}) == parts[3];
}

bool matches(const std::string& patterns, const std::string& name) {
  if (patterns.starts_with("|1|")) return matches_hashed(patterns, name);
  bool matched = false;
  for (const auto& pattern : split(lower(patterns), ',')) {
    const bool negated = pattern.starts_with('!');
    const std::string glob = replace_all(pattern.substr(negated ? 1 : 0), "[", "\\[");
    if (::fnmatch(glob.c_str(), name.c_str(), 0) != 0) continue;
    if (negated) return false;
    matched = true;
  }
  return matched;
}

}  // namespace

std::string HostKey::type() const {
  return blob.size() < 4 ? "" : blob.substr(4, static_cast<unsigned char>(blob[3]));
}

std::string HostKey::fingerprint() const {
  const std::string hash = from_hex(Digest::of(blob).hex()).value_or("");
  return "SHA256:" + replace_all(to_base64(hash), "=", "");
}

KnownHosts::KnownHosts(std::vector<fs::path> files, Confirm confirm)
    : files_(std::move(files)), confirm_(std::move(confirm)) {
  for (const auto& file : files_) {
    int number = 0;
    for (const auto& line : lines_of(read_file_if_present(file).value_or(""))) {
      ++number;
      Strings words = words_of(line);
      if (!trim(line).starts_with('@')) words.insert(words.begin(), "");
      if (words.size() < 4 || words[1].starts_with('#')) continue;
      records_.push_back(
          {words[0], words[1], words[2], words[3], fmt::format("{}:{}", file.string(), number)});
    }
  }
}

std::vector<KnownHosts::Record> KnownHosts::records_for(const Endpoint& host) const {
  std::vector<Record> found;
  const std::string name = recorded_name(host);
  std::ranges::copy_if(records_, std::back_inserter(found), [&](const Record& record) {
    return record.marker != "@cert-authority" && matches(record.patterns, name);
  });
  return found;
}

Strings KnownHosts::recorded_types(const Endpoint& host) {
  const std::scoped_lock lock{mutex_};
  Strings types;
  for (const auto& record : records_for(host)) {
    if (record.marker.empty()) add_once(types, record.type);
  }
  return types;
}

void KnownHosts::require_trusted(const Endpoint& host, const HostKey& key) {
  const std::scoped_lock lock{mutex_};
  const std::string offered = to_base64(key.blob);
  const std::string shown = key.type() + " " + key.fingerprint();
  std::vector<Record> records = records_for(host);
  for (const auto& record : records) {
    if (record.marker == "@revoked" && record.key_base64 == offered) {
      throw Error{Code::HostKeyChanged,
                  fmt::format("its host key, {}, is revoked in {}", shown, record.place),
                  "give that machine a new host key"};
    }
  }
  std::erase_if(records, [](const Record& record) { return !record.marker.empty(); });
  if (std::ranges::find(records, offered, &Record::key_base64) != records.end()) return;
  if (!records.empty()) {
    throw Error{
        Code::HostKeyChanged,
        fmt::format("its host key, {}, is not the one recorded in {}", shown, records[0].place),
        "if the machine was reinstalled, delete that line; if not, another machine may be "
        "posing as it"};
  }
  if (!confirm_(host, key)) {
    throw Error{
        Code::HostKeyUnknown, fmt::format("its host key, {}, is not known", shown),
        "compare it with 'ssh-keygen -lf /etc/ssh/ssh_host_*_key.pub' on that machine, then "
        "confirm it on a terminal or add --accept-new"};
  }
  remember(host, key);
}

void KnownHosts::remember(const Endpoint& host, const HostKey& key) {
  const fs::path& file = files_.at(0);
  const Record record{"", recorded_name(host), key.type(), to_base64(key.blob), file};
  ::mkdir(file.parent_path().c_str(), 0700);
  const std::string old_text = read_file_if_present(file).value_or("");
  write_all(open_file(file, O_WRONLY | O_CREAT | O_APPEND, 0600).get(),
            fmt::format("{}{} {} {}\n", old_text.empty() || old_text.ends_with('\n') ? "" : "\n",
                        record.patterns, record.type, record.key_base64),
            file.native());
  records_.push_back(record);
}

}  // namespace airgap
