#include "core/process.hpp"
#include "tests/support/support.hpp"
#include "wheelhouse/mirror/authority.hpp"
#include "wheelhouse/mirror/git_protocol.hpp"
#include "wheelhouse/mirror/mirror_server.hpp"
#include "wheelhouse/store/origin_path.hpp"
#include "wheelhouse/store/store.hpp"

namespace airgap::test {
namespace {

// A mirror for one file of one host.
struct OneOrigin {
  explicit OneOrigin(const std::string& host, const std::optional<Url>& proxy = {})
      : issued(issue_certificate({host})),
        manifest(manifest_for(host)),
        options{
            .tunnels = {{TlsIdentity{issued.identity}}, proxy, {"10.244.0.0/16", "10.0.0.0/24"}}} {}

  Manifest manifest_for(const std::string& host) {
    Manifest made{.origins = std::set<OriginPrefix>{}};
    stand_in_for("https://" + host + "/file", "text/plain", store.add_bytes(host), made);
    return made;
  }

  TempDir dir;
  Store store{dir.path()};
  IssuedCertificate issued;
  Manifest manifest;
  MirrorOptions options;
  MirrorServer server{manifest, store, options};
};

}  // namespace

TEST_CASE("authority: it is limited to its hosts, and only the server's key is kept") {
  const IssuedCertificate issued = issue_certificate({"a.example", "b.example"});
  const Outcome shown =
      run({.argv = {"openssl", "x509", "-noout", "-text"}, .input = issued.authority});
  CHECK_THAT(join(words_of(shown.out), " "),
             ContainsSubstring(
                 "Name Constraints: critical Permitted: DNS:a.example DNS:b.example Excluded: "
                 "IP:0.0.0.0/0.0.0.0 IP:0:0:0:0:0:0:0:0/0:0:0:0:0:0:0:0") &&
                 ContainsSubstring("CA:TRUE, pathlen:0") &&
                 ContainsSubstring("Dec 31 23:59:59 9999"));
  CHECK_THAT(issued.authority, !ContainsSubstring("PRIVATE"));
  const TlsIdentity identity{issued.identity};
  CHECK((identity.is_for("b.example") && !identity.is_for("x.b.example")));
  CHECK(error_from([&] { TlsIdentity{issued.authority}.is_for(""); }).code == Code::ServiceFailed);

  const TempDir dir;
  write_file(dir / "authority", issued.authority);
  CHECK(run({.argv = {"openssl", "verify", "-x509_strict", "-purpose", "sslserver", "-CAfile",
                      dir / "authority"},
             .input = issued.identity})
            .ok());
}

TEST_CASE(
    "tunnels: another host goes unopened through the proxy, and only for the node and its pods") {
  const OneOrigin outside{"outside.example"};
  const OneOrigin own{"a.example", Url::parse(outside.server.url())};
  const auto fetch = [&](const std::string& host, const OneOrigin& trusted) {
    write_file(own.dir / "trusted", trusted.issued.authority);
    return run({{"curl", "-fsS", "--noproxy", "", "-x", own.server.url(), "--cacert",
                 own.dir / "trusted", "https://" + host + "/file"}});
  };
  CHECK(fetch("a.example", own).out == "a.example");
  CHECK(fetch("outside.example", outside).out == "outside.example");
  CHECK(fetch("outside.example", own).status == 60);
  CHECK_THAT(fetch("refused.example", own).err, ContainsSubstring("502"));

  const Mirror mirror{own.manifest, own.store, own.options};
  const auto connect_from = [&](const char* client, const char* target = "outside.example:443") {
    const HttpReply reply = mirror.answer({.method = "CONNECT",
                                           .target = target,
                                           .client_address = client,
                                           .own_address = "10.0.0.11"});
    return reply.take_over ? 0 : reply.status;
  };
  CHECK(connect_from("10.244.1.5") == 0);
  CHECK(connect_from("10.0.0.11") == 0);
  CHECK(connect_from("10.0.0.12") == 403);
  CHECK(connect_from("10.0.0.11", "me@outside.example:443/x") == 400);
}

TEST_CASE("misses: a client cannot make the bundler fetch from an address") {
  CHECK(classify_miss("https://a.example/x?id=1", "files").name == "https://a.example/x?id=1");

  for (const char* path : {"http://10.0.0.1/x", "http://localhost:8080/x", "file:///etc/shadow",
                           "/etc/shadow", "https://a.example/\"x\n"})
    CHECK(classify_miss(path, "files").name.empty());
}

TEST_CASE("git's protocol: malformed packets get no answer") {
  for (const char* request : {"00", "zzzz", "0002", "0010short"})
    CHECK(!answer_git_fetch(request, ""));
  CHECK(answer_git_fetch("0004", "").has_value());
}

TEST_CASE("git: a batch of too many large files is refused before the reply is built") {
  const TempDir dir;
  Store store{dir.path()};
  const Manifest manifest{
      .routes = {{GitRoutes{"git.example/a"}.refs(), "text/plain", store.add_bytes("refs")}}};
  const Mirror mirror{manifest, store, {}};
  const auto status_for = [&](std::size_t count) {
    const std::string body =
        R"({"operation":"download","objects":[)" + join(Strings(count, "{}"), ",") + "]}";
    return mirror
        .answer({.method = "POST",
                 .target = "/git/git.example/a.git/info/lfs/objects/batch",
                 .read_body = [&] { return std::optional{body}; }})
        .status;
  };
  CHECK(status_for(100) == 200);
  CHECK(status_for(1001) == 413);
  CHECK(status_for(100000) == 413);
}

}  // namespace airgap::test
