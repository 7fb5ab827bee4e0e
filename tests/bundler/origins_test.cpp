#include "tests/bundler/model_fixtures.hpp"
#include "tests/bundler/origin_fixtures.hpp"

namespace airgap::test {
namespace {

struct WebProject : Project {
  WebOrigins web{*this};
};

}  // namespace

TEST_CASE_METHOD(WebProject, "origins: curl and wget get a file by the URL that led to it") {
  const std::string large = noise(300000);
  write_file(web.folder() / "real/tool.tgz", large);
  write_file(web.folder() / "index.html", "script");
  web.set_hook([&](const HttpRequest& asked) -> std::optional<HttpReply> {
    if (asked.target == "/latest/tool.tgz")
      return HttpReply{.status = 302, .headers = {{"Location", "https://b.example/real/tool.tgz"}}};
    if (contains(asked.target, "/get?"))
      return HttpReply{.text = split(split(asked.target, '?')[1], '&')[0]};
    return web.reply_to(asked);
  });
  request.files = entries({"https://a.example/latest/tool.tgz", "https://a.example",
                           "https://a.example/get?id=1&token=hush", "https://a.example/get?id=2",
                           "http://plain.example:8080/get?id=3"});
  bundle();
  web.go_down();
  CHECK_THAT(lock() + read_file(options.output), !ContainsSubstring("hush"));

  const OfflineShell shell{options.output};
  const std::string hash = Digest::of(large).hex() + "  -";
  CHECK(shell.output_of("curl -fsSL https://a.example/latest/tool.tgz | sha256sum") == hash);
  CHECK(shell.output_of("wget -qO- --ca-certificate mirror.crt "
                        "https://A.example:443/latest/tool.tgz | sha256sum") == hash);
  CHECK(shell.output_of("curl -fsS -r 1-3 https://a.example") == "cri");
  CHECK(shell.output_of("curl -fsS 'https://a.example/get?id='{'1&token=other',2} "
                        "http://plain.example:8080/get?id=3") == "id=1id=2id=3");
  CHECK(shell.output_of("curl -fsS -H 'Host: plain.example:8080' $MIRROR/get?id=3") == "id=3");
  CHECK(shell.output_of("curl -fsS $MIRROR/files/tool.tgz | sha256sum") == hash);
  CHECK(shell.misses().empty());

  CHECK(shell.try_to("curl -fsS 'https://a.example/get?id=4&token=hush'").status == 22);
  CHECK(shell.try_to("curl -fsS https://a.example/files/tool.tgz").status == 22);
  CHECK_THAT(shell.try_to("curl -fsS https://b.example/real/tool.tgz").err,
             ContainsSubstring("403"));
  CHECK(shell.misses() == Strings{"files https://a.example/files/tool.tgz",
                                  "files https://a.example/get?id=4", "https://b.example/"});
}

TEST_CASE_METHOD(WebProject, "origins: with the key off, a bundle has none and takes no CONNECT") {
  write_file(web.folder() / "a.txt", "a");
  request.files = entries({"https://a.example/a.txt"});
  request.mirror_https = false;
  CHECK_THAT(bundle().manifest.serialize(), !ContainsSubstring("origins"));
  const OfflineShell shell{options.output};
  CHECK_THAT(shell.try_to("curl -fsS https://a.example/a.txt").err, ContainsSubstring("405"));
  CHECK(shell.misses().empty());
}

TEST_CASE_METHOD(WebProject, "origins: a wrong certificate stops the bundle") {
  write_file(web.folder() / "a.txt", "a");
  request.files = entries({"https://other.example/a.txt"});
  CHECK_THAT(failure().cause,
             ContainsSubstring("airgap.yaml:1") && ContainsSubstring("certificate"));
  CHECK((!fs::exists(options.output) && !fs::exists(options.lock_file)));
}

TEST_CASE_METHOD(WebProject,
                 "origins: the hub and Ollama's registry answer under their own names") {
  FakeHub hub{*this};
  FakeOllamaRegistry registry{*this};
  hub.commit("lab/tiny", {{"config.json", "{}"}});
  const std::string manifest = registry.push("library/tiny", "latest", "weights");
  request.models = entries({"hf:lab/tiny", "ollama:tiny"});
  bundle();
  const OfflineShell shell{options.output};
  CHECK(shell.output_of("curl -fsS https://huggingface.co/lab/tiny/resolve/main/config.json") ==
        "{}");
  CHECK_THAT(shell.output_of("curl -fsS https://huggingface.co/api/whoami-v2"),
             ContainsSubstring("\"role\":\"read\""));
  const std::string ask =
      "curl -fsS -A ollama/1 https://" + std::string{kOllamaHost} + "/v2/library/tiny/manifests/";
  CHECK(shell.output_of(ask + "latest") == manifest);
  CHECK(!shell.try_to(ask + "7b").ok());
  CHECK(shell.misses() == Strings{"models ollama:tiny:7b"});
}

TEST_CASE_METHOD(WebProject, "datasets: files that patterns leave out are listed, and not served") {
  FakeHub hub{*this};
  hub.commit(
      "datasets/lab/reviews",
      {{"en/a.csv", "a"}, {"en/b c.csv", "bc"}, {"model.safetensors", "x"}, {"model.onnx", "y"}});
  request.datasets = entries({"hf:lab/reviews"});
  CHECK(versions(bundle(), "dataset").size() == 4);
  request.datasets = entries({"hf:lab/reviews include=en/a.csv"});
  CHECK(versions(bundle(), "dataset").size() == 1);
  const Digest before = bundle_hash();
  request.models = entries({"hf:datasets/lab/reviews include=en/a.csv"});
  update({"hf:lab/reviews"});
  CHECK(bundle_hash() == before);

  const OfflineShell shell{options.output};
  const std::string files = "curl -fsS $MIRROR/hf/datasets/lab/reviews/resolve/main/";
  CHECK(shell.output_of(files + "en/a.csv") == "a");
  CHECK(!shell.try_to(files + "en/b%20c.csv").ok());
  CHECK_THAT(shell.output_of("curl -fsS -d 'paths=en%2Fb+c.csv&paths=none' "
                             "$MIRROR/hf/api/datasets/lab/reviews/paths-info/main"),
             ContainsSubstring(R"("path":"en/b c.csv","size":2)") && !ContainsSubstring("a.csv"));
  request.datasets = entries({"lab/reviews"});
  CHECK_THAT(failure().remedy, ContainsSubstring("hf:OWNER/NAME"));
}

}  // namespace airgap::test
