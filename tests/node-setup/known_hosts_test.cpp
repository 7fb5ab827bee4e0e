#include "node-setup/ssh/known_hosts.hpp"

#include "core/process.hpp"
#include "tests/support/support.hpp"

namespace airgap::test {
namespace {

// Keys and files come from the real ssh-keygen.
struct Keys {
  std::string shell(const std::string& script) const {
    return run_checked({.argv = {"sh", "-ec", script}, .directory = dir.path()}, Code::ToolFailed,
                       "");
  }
  HostKey make_key(const std::string& type) const {
    return {shell("ssh-keygen -q -N '' -C '' -t " + type + " -f " + type + "; cut -d' ' -f2 " +
                  type + ".pub | base64 -d")};
  }
  KnownHosts load() {
    return {{dir / "known"}, [this](const Endpoint&, const HostKey&) { return ++questions > 1; }};
  }
  Code refusal(const Endpoint& host, const HostKey& offered) {
    return error_from([&] { load().require_trusted(host, offered); }).code;
  }

  TempDir dir;
  HostKey key = make_key("ed25519");
  HostKey other = make_key("ecdsa");
  int questions = 0;
};

}  // namespace

TEST_CASE_METHOD(Keys,
                 "known hosts: a new host is trusted only once confirmed, and ssh then knows it") {
  write_file(dir / "known", "# no final newline");
  CHECK(refusal({"blade", 2222}, key) == Code::HostKeyUnknown);
  CHECK(read_file(dir / "known") == "# no final newline");
  load().require_trusted({"blade", 2222}, key);
  load().require_trusted({"blade", 2222}, key);
  CHECK(questions == 2);
  CHECK_THAT(
      shell("ssh-keygen -l -f known -F '[blade]:2222'"),
      ContainsSubstring(key.fingerprint() + " ") || ContainsSubstring(key.fingerprint() + "\n"));
}

TEST_CASE_METHOD(Keys,
                 "known hosts: a changed key is refused without asking, in a hashed file too") {
  shell("echo blade $(cat ecdsa.pub) >known; ssh-keygen -H -f known");
  REQUIRE_THAT(read_file(dir / "known"), !ContainsSubstring("blade "));
  CHECK(load().recorded_types({"BLADE", 22}) == Strings{"ecdsa-sha2-nistp256"});
  CHECK_NOTHROW(load().require_trusted({"blade", 22}, other));
  CHECK(refusal({"blade", 22}, key) == Code::HostKeyChanged);
  CHECK(questions == 0);
}

TEST_CASE_METHOD(Keys, "known hosts: wildcards, exceptions and revoked keys count") {
  shell(
      "echo '10.0.0.*,!10.0.0.9' $(cat ed25519.pub) >known; echo 'b?' $(cat ecdsa.pub) >>known;"
      "echo '@revoked *' $(cat ecdsa.pub) >>known");
  CHECK_NOTHROW(load().require_trusted({"10.0.0.8", 22}, key));
  CHECK(refusal({"10.0.0.9", 22}, key) == Code::HostKeyUnknown);
  CHECK(refusal({"b1", 22}, other) == Code::HostKeyChanged);
}

}  // namespace airgap::test
