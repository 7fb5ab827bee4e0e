#include "wheelhouse/mirror/mirror.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <array>

#include "core/process.hpp"
#include "tests/support/support.hpp"
#include "wheelhouse/store/store.hpp"

namespace airgap::test {
namespace {

using Catch::Matchers::EndsWith;
using Catch::Matchers::StartsWith;

constexpr const char* kIndexType = "application/vnd.oci.image.index.v1+json";

struct Served {
  explicit Served(const std::optional<Url>& proxy = {})
      : mirror{manifest, store, {.proxy = proxy, .on_miss = [this](const Miss& miss) {
                                   misses.insert(miss);
                                 }}} {}

  Manifest make_manifest() {
    const Blob digits = store.add_bytes("0123456789");
    const std::string digest = "sha256:" + digits.digest.hex();
    return {
        .routes = {{"/v2/one.example/team/app/manifests/v1", kIndexType, digits},
                   {"/v2/one.example/team/app/manifests/" + digest, kIndexType, digits},
                   {"/v2/one.example/team/app/blobs/" + digest, "application/octet-stream", digits},
                   {"/v2/two.example:5000/team/app/manifests/v1", kIndexType,
                    store.add_bytes("two")},
                   {"/v2/docker.io/library/os/manifests/12", kIndexType, store.add_bytes("os")},
                   {"/apt/deb.example/debian/dists/a/main/binary-amd64/Packages.xz",
                    "application/x-xz", digits},
                   {"/files/digits", "text/plain", digits},
                   {"/pypi/simple/my-pkg-x/", "application/json", store.add_bytes("{}")},
                   {"/pypi/simple/my-pkg-x/", "text/html", store.add_bytes("<html>")},
                   {"/apt/deb.example/debian/pool/a_1:2+b1.deb", "application/x-deb", digits}},
        .fallbacks = {{"/pypi/simple/", "pip", "https://wheels.example/simple/"},
                      {"/apt/deb.example/debian/", "apt", "http://deb.example/debian/"}},
        .images = {{"one.example", "team/app", "v1"},
                   {"one.example", "team/app", ""},
                   {"two.example:5000", "team/app", "v1"},
                   {"docker.io", "library/os", "12"}}};
  }

  std::string exchange(std::string_view requests) const {
    const Fd socket = connect_to(server.endpoint(), Protocol::Tcp, std::chrono::seconds{20});
    send_all(socket.get(), requests);
    ::shutdown(socket.get(), SHUT_WR);
    std::string replies;
    for (std::array<char, 4096> buffer{};;) {
      const std::string_view more = receive_some(socket.get(), buffer);
      if (more.empty()) return replies;
      replies += more;
    }
  }
  std::string get(const std::string& target, const std::string& header = "Accept: */*") const {
    return exchange("GET " + target + " HTTP/1.1\r\nHost: mirror\r\n" + header + "\r\n\r\n");
  }

  TempDir dir;
  Store store{dir.path()};
  std::set<Miss> misses;
  Manifest manifest = make_manifest();
  Mirror mirror;
  HttpServer server{{{"127.0.0.1", 0}},
                    [this](const auto& request) { return mirror.answer(request); }};
};

}  // namespace

TEST_CASE_METHOD(Served, "mirror: curl gets several files over one connection") {
  const std::string url = "http://" + server.endpoint().text() + "/files/digits";
  CHECK(run({{"curl", "-sS", "--noproxy", "*", "-w", " %{num_connects} ", url, url}}).out ==
        "0123456789 1 0123456789 0 ");
}

TEST_CASE_METHOD(Served, "mirror: pipelined requests are answered in order, and HEAD has no body") {
  const std::string replies = exchange(
      "HEAD /files/digits HTTP/1.1\r\n\r\nHEAD /files/none HTTP/1.1\r\n\r\nGET "
      "/pypi/simple/my-pkg-x/ HTTP/1.1\r\n\r\n");
  CHECK_THAT(replies, StartsWith("HTTP/1.1 200") && ContainsSubstring("Content-Length: 10\r\n") &&
                          ContainsSubstring("\r\n\r\nHTTP/1.1 404") &&
                          ContainsSubstring("\r\n\r\nHTTP/1.1 200") && EndsWith("\r\n\r\n<html>"));
}

TEST_CASE_METHOD(Served, "mirror: ranges follow RFC 9110") {
  const auto range = [&](const std::string& bytes) {
    return get("/files/digits", "Range: bytes=" + bytes);
  };
  CHECK_THAT(range("2-4"),
             StartsWith("HTTP/1.1 206") && ContainsSubstring("bytes 2-4/10") && EndsWith("\n234"));
  CHECK_THAT(range("7-"), EndsWith("\n789"));
  CHECK_THAT(range("-2"), EndsWith("\n89"));
  CHECK_THAT(range("8-18446744073709551615"), EndsWith("\n89"));
  CHECK_THAT(range("10-"), StartsWith("HTTP/1.1 416") && ContainsSubstring("bytes */10"));
  CHECK_THAT(range("0-1,3-4"), StartsWith("HTTP/1.1 200"));
  CHECK_THAT(range("2-4\r\nIf-Range: \"other\""), EndsWith("\n0123456789"));
  CHECK_THAT(get("/files/digits", "If-None-Match: \"" + Digest::of("0123456789").hex() + "\""),
             StartsWith("HTTP/1.1 304"));
}

TEST_CASE_METHOD(Served, "mirror: a page comes in the type that the client prefers") {
  const auto page = [&](const std::string& types) {
    return get("/pypi/simple/my-pkg-x/", "Accept: " + types);
  };
  CHECK_THAT(page("application/json, text/html; q=0.01"),
             EndsWith("{}") && ContainsSubstring("Type: application/json"));
  CHECK_THAT(page("application/json;q=0.5, text/html"), EndsWith("<html>"));
  CHECK_THAT(page("*/*"), EndsWith("<html>"));
}

TEST_CASE_METHOD(Served, "mirror: paths are read as each client writes them") {
  CHECK_THAT(get("/pypi/simple/My_Pkg.x"),
             ContainsSubstring("Location: /pypi/simple/my-pkg-x/\r\n"));
  CHECK_THAT(get("/apt/deb.example/debian/pool/a_1%3a2%2bb1.deb"), EndsWith("0123456789"));
  CHECK_THAT(get("http://deb.example/debian/pool/a_1:2+b1.deb"), EndsWith("0123456789"));
  CHECK_THAT(get("/apt/deb.example/debian/pool/a_1%253a2+b1.deb"), StartsWith("HTTP/1.1 404"));
}

TEST_CASE_METHOD(Served, "mirror: with no proxy a miss fails at once, and is named") {
  for (const char* path :
       {"/pypi/simple/numpy/", "/apt/deb.example/debian/pool/g/g++_4%3a12_amd64.deb",
        "/conda/forge/noarch/typing-extensions-4.1-py_0.conda", "/files/../../etc/passwd",
        "/conda/forge/noarch/repodata.json.zst", "/pypi/simple/--index-url=x/"}) {
    CHECK_THAT(get(path), StartsWith("HTTP/1.1 404"));
  }
  Strings entries;
  for (const auto& miss : misses) entries.push_back(miss.kind + " " + miss.name);
  CHECK(entries == Strings{"apt g++", "conda typing-extensions", " ", " ", "pip numpy"});
}

TEST_CASE_METHOD(Served, "mirror: what is not a read of HTTP is refused, and serving goes on") {
  CHECK_THAT(exchange("\x16\x03\x01 hello\r\n\r\n"), StartsWith("HTTP/1.1 400"));
  CHECK_THAT(exchange("PUT /files/digits HTTP/1.1\r\nContent-Length: 0\r\n\r\n"),
             StartsWith("HTTP/1.1 405"));
  CHECK_THAT(get("/files/digits", "Cookie: " + std::string(20000, 'x')),
             !ContainsSubstring("200 OK"));
  CHECK_THAT(get("/healthz"), StartsWith("HTTP/1.1 200"));
}

TEST_CASE("mirror: with a proxy the bundle comes first, and only its own hosts are forwarded") {
  Strings forwarded;
  const HttpServer proxy{
      {{"127.0.0.1", 0}}, [&](const HttpRequest& request) {
        forwarded.push_back(request.target + " " + request.header("proxy-authorization"));
        return HttpReply{.text = "from upstream"};
      }};
  const Served served{Url::parse("http://me:p%40ss@" + proxy.endpoint().text())};

  CHECK_THAT(served.get("http://deb.example/debian/pool/a_1:2+b1.deb"), EndsWith("0123456789"));
  CHECK_THAT(served.get("/pypi/simple/numpy/"),
             ContainsSubstring("Location: https://wheels.example/simple/numpy/\r\n"));
  CHECK_THAT(served.get("/apt/deb.example/debian/pool/b.deb"),
             EndsWith("from upstream") && ContainsSubstring("Connection: close"));
  CHECK_THAT(served.get("http://other.example/debian/pool/b.deb"), StartsWith("HTTP/1.1 403"));
  CHECK_THAT(served.get("http://deb.example:22/debian/"), StartsWith("HTTP/1.1 403"));
  CHECK_THAT(served.get("/apt/other.example/debian/pool/b.deb"), StartsWith("HTTP/1.1 404"));
  CHECK_THAT(served.exchange("CONNECT deb.example:443 HTTP/1.1\r\n\r\n"),
             StartsWith("HTTP/1.1 405"));
  CHECK(forwarded == Strings{"http://deb.example/debian/pool/b.deb Basic bWU6cEBzcw=="});
}

TEST_CASE_METHOD(Served, "mirror: apt is sent on from a variant of an index that is bundled") {
  const std::string suite = "http://deb.example/debian/dists/a/";
  for (const char* file :
       {"main/binary-amd64/Packages.gz", "main/binary-amd64/by-hash/SHA256/00"}) {
    CHECK_THAT(get(suite + file), StartsWith("HTTP/1.1 404"));
  }
  CHECK_THAT(get(suite + "contrib/binary-amd64/Packages.xz"), StartsWith("HTTP/1.1 503"));
}

TEST_CASE_METHOD(Served, "mirror: containerd learns all about a manifest from one HEAD") {
  CHECK_THAT(get("/v2/"), StartsWith("HTTP/1.1 200") && ContainsSubstring("registry/2.0"));
  const std::string digest = "sha256:" + Digest::of("0123456789").hex();
  for (const std::string& reference : {std::string{"v1"}, digest}) {
    CHECK_THAT(
        exchange("HEAD /v2/team/app/manifests/" + reference + "?ns=one.example HTTP/1.1\r\n\r\n"),
        ContainsSubstring("Content-Length: 10\r\n") &&
            ContainsSubstring(std::string{"Content-Type: "} + kIndexType + "\r\n") &&
            ContainsSubstring("Docker-Content-Digest: " + digest) && EndsWith("\r\n\r\n"));
  }
  CHECK_THAT(get("/v2/team/app/blobs/" + digest + "?ns=one.example", "Range: bytes=7-"),
             StartsWith("HTTP/1.1 206") && EndsWith("\r\n789"));
}

TEST_CASE_METHOD(Served,
                 "mirror: an image's registry comes from ns or the path, or is the only one") {
  CHECK_THAT(get("/v2/team/app/manifests/v1?ns=two.example%3A5000"), EndsWith("\r\ntwo"));
  CHECK_THAT(get("/v2/one.example/team/app/manifests/v1"), EndsWith("0123456789"));
  for (const std::string name : {"os", "library/os", "docker.io/library/os"}) {
    CHECK_THAT(get("/v2/" + name + "/manifests/12"), EndsWith("\r\nos"));
  }
  CHECK_THAT(get("/v2/team/app/manifests/v1"),
             StartsWith("HTTP/1.1 404") && ContainsSubstring("two.example:5000/team/app"));
  CHECK_THAT(get("/v2/library/os/manifests/12?ns=one.example"), StartsWith("HTTP/1.1 404"));
  CHECK_THAT(get("/v2/team/app/tags/list?ns=one.example"),
             ContainsSubstring(R"({"name":"team/app","tags":["v1"]})"));
}

TEST_CASE("mirror: an absent image is a 404 even with a proxy, and one miss with its full name") {
  const Served served{Url::parse("http://127.0.0.1:9")};
  const std::string digest = "sha256:" + Digest::of("absent").hex();
  for (const std::string& rest :
       Strings{"manifests/v9", "manifests/" + digest, "blobs/" + digest, "referrers/" + digest,
               "manifests/" + replace_all(digest, ":", "-"), "manifests/a%20b"}) {
    CHECK_THAT(served.get("/v2/team/new/" + rest + "?ns=one.example"),
               StartsWith("HTTP/1.1 404") && ContainsSubstring(R"({"errors":[{"code":)"));
  }
  Strings names;
  for (const auto& miss : served.misses) {
    CHECK(miss.kind == "images");
    CHECK(classify_miss(miss.path, miss.kind) == miss);
    names.push_back(miss.name);
  }
  CHECK(names == Strings{"one.example/team/new@" + digest, "one.example/team/new:v9"});
}

TEST_CASE_METHOD(Served, "mirror: a peer that holds every connection shuts no other out") {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
  if (limit.rlim_cur < 3 * HttpServer::kMaxConnections) SKIP("the open-file limit is too low");
  const auto address_of = [](in_addr_t host, std::uint16_t port) {
    return sockaddr_in{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(host)}};
  };
  const sockaddr_in greedy = address_of(INADDR_LOOPBACK + 1, 0);
  const sockaddr_in listener = address_of(INADDR_LOOPBACK, server.endpoint().port);
  std::vector<Fd> held;
  while (held.size() <= HttpServer::kMaxConnections) {
    const int socket = held.emplace_back(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)).get();
    check_errno(::bind(socket, reinterpret_cast<const sockaddr*>(&greedy), sizeof greedy), "bind",
                "");
    check_errno(::connect(socket, reinterpret_cast<const sockaddr*>(&listener), sizeof listener),
                "connect", "");
  }
  std::array<char, 64> buffer{};
  CHECK_THAT(std::string{receive_some(held.back().get(), buffer)}, StartsWith("HTTP/1.1 503"));
  CHECK_THAT(get("/files/digits"), EndsWith("0123456789"));
}

TEST_CASE("misses: stray requests crowd out no package, and the bound outlives a restart") {
  const TempDir dir;
  const fs::path path = dir / "misses.log";
  const Fd file = open_file(path, O_WRONLY | O_CREAT | O_APPEND);
  const Miss wheel{"/pypi/simple/six/", "pip", "six"};
  for (const std::string start : {"/first/", "/second/"}) {
    MissLog log{file.get()};
    log.resume_after(read_file(path));
    for (int i = 0; i < 10050; ++i) log.record({start + std::to_string(i)});
    log.record(wheel);
  }
  const LoggedMisses logged = MissLog::parse(read_file(path));
  CHECK(logged.is_full);
  CHECK(std::ranges::count(logged.misses, wheel) == 1);
  CHECK(lines_of(read_file(path)).size() == MissLog::kMostUnnamed + 2);
}

}  // namespace airgap::test
