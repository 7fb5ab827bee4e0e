#pragma once

#include "tests/bundler/fixtures.hpp"
#include "wheelhouse/mirror/authority.hpp"
#include "wheelhouse/mirror/mirror_server.hpp"

namespace airgap::test {

// The web as the project's machine sees it: a proxy that answers for a.example, b.example and
// git.example itself. All serve one folder, and its repositories through git's own HTTP back end.
class WebOrigins : public Upstream {
 public:
  explicit WebOrigins(Project& project);

  // Serves another upstream's files below /NAME.
  void include(const std::string& name, const Upstream& other) const;
  std::optional<HttpReply> reply_to(const HttpRequest& request) const;

  std::string login;  // When set, git's requests need it.

 private:
  HttpReply git_back_end(const HttpRequest& request) const;

  IssuedCertificate issued_ = issue_certificate({"a.example", "b.example", "git.example"});
};

// A repository at https://git.example/NAME, with a work tree to commit in.
class GitUpstream {
 public:
  GitUpstream(const WebOrigins& web, const std::string& name);

  std::string git(Strings arguments) const;
  std::string commit(const Members& files) const;  // Returns its id.

  fs::path folder;
  std::string url;
};

// A bundle behind the real mirror, and a shell that reaches the web only through it.
class OfflineShell {
 public:
  explicit OfflineShell(const fs::path& bundle);

  Outcome try_to(const std::string& script) const;
  std::string output_of(const std::string& script) const;  // Trimmed. It must succeed.
  Strings misses() const;                                  // Each "KIND NAME", or else its path.

  TempDir home;

 private:
  MirrorOptions options();

  BundleFile bundle_;
  mutable std::mutex mutex_;
  std::set<Miss> misses_;
  MirrorServer server_;
};

}  // namespace airgap::test
