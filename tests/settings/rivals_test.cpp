#include <catch2/generators/catch_generators.hpp>

#include "tests/settings/fixture.hpp"

namespace airgap::test {

TEST_CASE_METHOD(Blade, "rivals: a line of the operator's is named just when it would win") {
  const auto [path, line, wins] = GENERATE(table<std::string, std::string, bool>({
      {"/etc/security/limits.d/99-site.conf", "* hard nofile 4096", true},
      {"/etc/security/limits.d/10-site.conf", "* hard nofile 4096", false},
      {"/etc/security/limits.d/99-site.conf.old", "* hard nofile 4096", false},
      {"/etc/security/limits.d/99-site.conf", "# * hard nofile 4096", false},
      {"/etc/security/limits.d/99-site.conf", "* hard nofile 2000000", false},
      {"/etc/security/limits.conf", "@staff - nofile 4096", true},
      {"/etc/security/limits.conf", "root - nofile 4096", false},
      {"/etc/systemd/system.conf.d/site.conf", "DefaultLimitNOFILE = 1024:2000000", true},
      {"/etc/systemd/system/containerd.service.d/override.conf", "LimitNOFILE=1024", true},
      {"/etc/systemd/system/containerd.service.d/override.conf", "LimitNOFILE=infinity", false},
      {"/etc/sysctl.d/99-site.conf", "fs.nr_open = 1048576", true},
      {"/etc/profile.d/proxy.sh", "export HTTP_PROXY=http://me:secret@old.example:80", true},
      {"/etc/apt/apt.conf.d/99proxy", "Acquire::http::Proxy \"http://old.example\";", true},
      {"/etc/apt/apt.conf.d/01proxy", "Acquire::http::Proxy \"http://old.example\";", false},
      {"/etc/apt/apt.conf.d/99proxy", "Acquire::http { Proxy \"http://old.example\"; };", true},
      {"/etc/apt/apt.conf.d/99proxy", "Acquire::http::Proxy::one.example \"DIRECT\";", false},
      {"/etc/apt/apt.conf", "Acquire::http::Proxy \"http://old.example\";", true},
      {"/etc/systemd/resolved.conf.d/site.conf", "DNS=", true},
      {"/etc/systemd/resolved.conf.d/site.conf", "DNS=10.0.0.2", false},
      {"/etc/systemd/timesyncd.conf.d/site.conf", "NTP=", true},
  }));
  CAPTURE(path, line);
  wish_for_everything();
  write_file(facts.tree.locate(path), "\n" + line);
  set_up();
  const std::string notes = join(plan().notes, "\n");
  CHECK(contains(notes, path + ":2 overrules") == wins);
  CHECK(contains(notes, "overrules") == wins);
  CHECK_THAT(notes, !ContainsSubstring("secret"));
}

}  // namespace airgap::test
