#include "agent/store/store_mirror.hpp"

#include <atomic>

#include "agent/doctor/probes.hpp"
#include "tests/support/support.hpp"
#include "wheelhouse/store/store.hpp"

namespace airgap::test {
namespace {

struct ChangingMirror {
  ChangingMirror() { mirror.load(bundle("1")); }

  MirrorConfig bundle(const std::string& version) {
    const Blob own = store.add_bytes(version);
    const Manifest manifest{
        .target = {"debian-12", "x86_64"},
        .routes = {{"/files/constant", "text/plain", store.add_bytes("constant")},
                   {"/files/only-" + version, "text/plain", own},
                   {"/pypi/simple/a/", "text/html", own},
                   {"/pypi/files/a-" + version + ".whl", "application/zip", own}}};
    return {dir.path(), store.add_bytes(manifest.serialize()).digest.hex()};
  }
  std::string get(const std::string& path) const {
    return http_get(server.endpoint(), path, std::chrono::seconds{30});
  }

  TempDir dir;
  Store store{dir.path()};
  StoreMirror mirror{[](const Miss&) {}};
  HttpServer server{{{"127.0.0.1", 0}},
                    [this](const auto& request) { return mirror.answer(request); }};
};

}  // namespace

TEST_CASE_METHOD(ChangingMirror, "mirror: no request fails while bundles change") {
  const std::array bundles{bundle("1"), bundle("2")};
  std::atomic<int> asked = 0;
  std::atomic<int> failed = 0;
  std::vector<std::jthread> clients(4);
  for (auto& client : clients) {
    client = std::jthread{[&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); ++asked) {
        const std::string version = get("/pypi/simple/a/");
        if (get("/pypi/files/a-" + version + ".whl") != version) ++failed;
        if (get("/files/constant") != "constant") ++failed;
      }
    }};
  }
  for (std::size_t turn = 1; asked < 200; ++turn) mirror.load(bundles.at(turn % 2));
  clients.clear();
  CHECK(failed == 0);
}

TEST_CASE_METHOD(ChangingMirror, "mirror: of the bundle before, only packages stay, and not long") {
  mirror.load(bundle("2"));
  CHECK(get("/pypi/files/a-1.whl") == "1");
  CHECK_THAT(get("/files/only-1"), ContainsSubstring("not in the bundle"));
  CHECK_THROWS(mirror.load({dir.path(), Digest::of("absent").hex()}));
  CHECK(get("/pypi/simple/a/") == "2");
  mirror.load(bundle("2"));
  CHECK_THAT(get("/pypi/files/a-1.whl"), ContainsSubstring("not in the bundle"));
}

}  // namespace airgap::test
