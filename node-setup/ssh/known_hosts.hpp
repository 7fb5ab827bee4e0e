#pragma once

#include <atomic>
#include <filesystem>
#include <mutex>

#include "core/socket.hpp"
#include "core/text.hpp"

namespace airgap {

struct HostKey {
  std::string blob;  // In SSH's wire format.

  std::string type() const;         // "ssh-ed25519"
  std::string fingerprint() const;  // "SHA256:...", as ssh-keygen -l prints it.
};

// OpenSSH's known_hosts files. libssh2's own reader knows no wildcards and no @revoked.
class KnownHosts {
 public:
  // Asked about a host that has no recorded key; one call at a time.
  using Confirm = std::function<bool(const Endpoint&, const HostKey&)>;

  // Accepted keys are added to the first file.
  KnownHosts(std::vector<fs::path> files, Confirm confirm);

  Strings recorded_types(const Endpoint& host);
  // Throws unless the key is recorded for the host, or the host is new and gets confirmed.
  void require_trusted(const Endpoint& host, const HostKey& key);

 private:
  struct Record {
    std::string marker, patterns, type, key_base64, place;
  };
  std::vector<Record> records_for(const Endpoint& host) const;
  void remember(const Endpoint& host, const HostKey& key);

  std::vector<fs::path> files_;
  Confirm confirm_;
  std::mutex mutex_;
  std::vector<Record> records_;
};

}  // namespace airgap
