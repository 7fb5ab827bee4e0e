// What `bundle` must never serve, print or overwrite.
#include <fmt/format.h>
#include <sys/stat.h>

#include "tests/cli/site.hpp"

namespace airgap::test {

TEST_CASE_METHOD(Site, "bundle: a folder brings no key or login, and says what it left out") {
  REQUIRE(sky({"keygen", "release"}).ok());
  const std::map<std::string, std::string> secrets{
      {".netrc", "machine a.example password planted"},
      {"app/.env.local", "A=planted"},
      {".aws/credentials", "planted"},
      {"tls/server.pem", "-----BEGIN EC PRIVATE KEY-----\r\nplanted\r\n"},
      {".git/config", "url = https://me:planted@git.example/a"}};
  for (const auto& [name, text] : secrets) write_file(dir / name, text);
  write_file(dir / "app/.env.example", "A=sample");
  write_file(dir / "app/pem.py", "MARK = '-----BEGIN PRIVATE KEY-----'");
  fs::remove_all(root);
  configure("bundle: {files: [.]}\n");
  const Outcome outcome = sky({"bundle", "--sign", "release.key"});
  REQUIRE(outcome.ok());
  for (const char* name : {"release.key", ".netrc", "app/.env.local", ".aws", "tls/server.pem",
                           ".git/config", "airgap.yaml"})
    CHECK_THAT(outcome.err, ContainsSubstring(name));
  const std::string bundle = read_file(dir / "airgap.bundle");
  for (const char* text : {"planted", "secret key", "me:secret"})
    CHECK_FALSE(contains(bundle, text));
  for (const char* text : {"A=sample", "MARK =", "words"}) CHECK(contains(bundle, text));

  configure("bundle: {files: [., tls/server.pem]}\n");
  REQUIRE(sky({"bundle"}).ok());
  CHECK(contains(read_file(dir / "airgap.bundle"), "planted"));
}

TEST_CASE_METHOD(Site, "bundle: a password that breaks its URL is not printed") {
  const std::string url = "https://me:first/second@a.example/a-1-py3-none-any.whl";
  for (const char* line : {"bundle: {{files: ['{}']}}", "bundle: {{pip: ['{}']}}",
                           "bundle: {{pip: ['-i {}']}}", "bundle: {{git: ['{}']}}"}) {
    configure(fmt::format(fmt::runtime(line), url));
    CHECK_THAT(sky({"bundle", "--json"}).out, ContainsSubstring("%2F") &&
                                                  !ContainsSubstring("first") &&
                                                  !ContainsSubstring("second"));
  }
  configure("nodes: ['me:first@a.example']\n");
  CHECK_THAT(sky({"bundle", "--json"}).out, ContainsSubstring("***@a.example"));
}

TEST_CASE_METHOD(Site, "bundle: it writes through a link, and over no input or device") {
  fs::create_directory(dir / "disk");
  for (const std::string name : {"airgap.bundle", "airgap.lock"})
    fs::create_symlink("disk/" + name, dir / name);
  bundle();
  for (const char* name : {"airgap.bundle", "airgap.lock"})
    CHECK((fs::is_symlink(dir / name) && fs::is_regular_file(dir / "disk" / name)));

  REQUIRE(::mkfifo((dir / "pipe").c_str(), 0600) == 0);
  for (const char* name : {"pipe", "airgap.yaml", "data/vocab.txt", "disk/airgap.lock"})
    CHECK_THAT(sky({"bundle", "-o", name}).err, ContainsSubstring("cannot replace"));
  CHECK(read_file(dir / "data/vocab.txt") == "words\n");
}

TEST_CASE_METHOD(Site, "bundle: it removes what a killed run has left, and spares a running one") {
  write_file(dir / ".sky-airgap-killed~", "half a bundle");
  const TempFile running{dir.path()};
  write_all(running.fd(), "half a bundle", "a test's file");
  bundle();
  CHECK_FALSE(fs::exists(dir / ".sky-airgap-killed~"));
  CHECK(fs::exists(running.path()));
}

TEST_CASE_METHOD(Site, "a huge file that is named by mistake is refused unread") {
  write_file(dir / "huge.txt", "");
  fs::resize_file(dir / "huge.txt", 3ULL << 30);
  for (const char* list : {"pip: [-r huge.txt]", "conda: [huge.txt]"}) {
    configure(fmt::format("bundle: {{{}}}\n", list));
    CHECK_THAT(sky({"bundle"}).err, ContainsSubstring("is larger than"));
  }
  for (Strings arguments : std::vector<Strings>{{"task", "scan"},
                                                {"doctor", "--log"},
                                                {"bundle", "--sign"},
                                                {"bundle", "--add-missing"}}) {
    arguments.emplace_back("huge.txt");
    CHECK_THAT(sky(arguments).err, ContainsSubstring("is larger than"));
  }
}

}  // namespace airgap::test
