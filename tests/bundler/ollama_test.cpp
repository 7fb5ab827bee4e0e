#include "bundler/models/ollama.hpp"

#include <catch2/generators/catch_generators.hpp>

#include "tests/bundler/model_fixtures.hpp"
#include "wheelhouse/store/image_name.hpp"

namespace airgap::test {
namespace {

struct OllamaProject : Project {
  // The files of a store that has the one model.
  static Members store_of(const std::string& name, const std::string& weights) {
    return {{"manifests/" + name, ollama_manifest_for(weights)},
            {"blobs/sha256-" + Digest::of(weights).hex(), weights},
            {"blobs/sha256-" + Digest::of(kOllamaConfig).hex(), kOllamaConfig}};
  }
  Members shared() const { return shared_below(*this, "ollama/models"); }

  FakeOllamaRegistry registry{*this};
  std::string usual_name = std::string{kOllamaHost} + "/library/lab-tiny/latest";
};

}  // namespace

TEST_CASE_METHOD(OllamaProject,
                 "ollama: a model is shared under its usual name, and can be pulled") {
  const std::string manifest = registry.push("library/lab-tiny", "latest", "weights");
  request.models = entries({"ollama:lab-tiny", "ollama:library/lab-tiny:latest"});
  CHECK(versions(bundle(), "model") ==
        Strings(2, "ollama:lab-tiny " + Digest::of(manifest).short_hex()));
  CHECK(shared() == store_of(usual_name, "weights"));

  const Served served{options.output};
  const std::string blob = "/v2/library/lab-tiny/blobs/" + oci_digest(Digest::of("weights"));
  CHECK(served.get("/v2/library/lab-tiny/manifests/latest") == manifest);
  CHECK_THAT(
      output_of({{"curl", "-si", "--noproxy", "*", "-r", "1-3", served.url(blob)}}),
      ContainsSubstring("Location: " + blob + "\r\n") && Catch::Matchers::EndsWith("\r\n\r\neig"));
}

TEST_CASE_METHOD(OllamaProject, "ollama: a manifest may come with no length") {
  const std::string manifest = registry.push("library/lab-tiny", "latest", "weights");
  registry.set_hook([&](const HttpRequest& asked) -> std::optional<HttpReply> {
    if (!contains(asked.target, "/manifests/")) return {};
    return HttpReply{.take_over = [&](int socket) {
      send_all(socket, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" + manifest);
    }};
  });
  request.models = entries({"ollama:lab-tiny"});
  bundle();
  CHECK(shared() == store_of(usual_name, "weights"));
}

TEST_CASE_METHOD(OllamaProject, "ollama: the lock gives the same model after its tag has moved") {
  registry.push("library/lab-tiny", "latest", "first");
  request.models = entries({"ollama:lab-tiny"});
  bundle();
  const Digest made = bundle_hash();
  registry.push("library/lab-tiny", "latest", "second");
  check_out_afresh();
  bundle_locked();
  CHECK(bundle_hash() == made);

  registry.push("team/lab-other", "v1", "other");
  request.models = entries({"ollama:lab-tiny", "ollama:team/lab-other:v1"});
  bundle();
  CHECK(shared().at("manifests/" + usual_name) == ollama_manifest_for("first"));
  update({"ollama:lab-tiny"});
  CHECK(shared().at("manifests/" + usual_name) == ollama_manifest_for("second"));
}

TEST_CASE_METHOD(OllamaProject, "ollama: a name's own host is asked, and stays in the name") {
  registry.push("team/lab-tiny", "v1", "weights");
  const std::string host = registry.url().substr(std::string_view{"http://"}.size());
  const std::string scheme = GENERATE("", "http://");
  request.models = entries({"ollama:" + scheme + host + "/team/lab-tiny:v1"});
  set("SKY_AIRGAP_OLLAMA_REGISTRY", registry.url("/elsewhere"));
  bundle();
  CHECK(shared() == store_of(host + "/team/lab-tiny/v1", "weights"));
  CHECK(ollama_registry_of({.host = "models.example"}) == "https://models.example");
}

TEST_CASE_METHOD(OllamaProject, "ollama: a local store comes first, and is checked") {
  const bool named = GENERATE(false, true);
  const fs::path store = named ? scratch("store") : home() / ".ollama/models";
  if (named) set("OLLAMA_MODELS", store);
  for (const auto& [path, bytes] : store_of(usual_name, "mine")) write_file(store / path, bytes);
  request.models = entries({"ollama:lab-tiny"});
  bundle();
  CHECK(shared() == store_of(usual_name, "mine"));
  CHECK_THAT(warnings.text, ContainsSubstring(store));
  CHECK(registry.requests().empty());

  write_file(store / ("blobs/sha256-" + Digest::of("mine").hex()), "mind");
  CHECK(error_from([&] { update({}); }).code == Code::HashMismatch);
}

TEST_CASE_METHOD(OllamaProject, "ollama: a registry's login stays out of the lock") {
  registry.push("library/lab-tiny", "latest", "weights");
  registry.require_login("me:secret");
  request.models = entries({"ollama:lab-tiny"});
  CHECK_THAT(failure().remedy, ContainsSubstring("~/.netrc"));
  set("SKY_AIRGAP_OLLAMA_REGISTRY", registry.url("/", "me:secret"));
  bundle();
  CHECK_THAT(lock(), !ContainsSubstring("secret"));
}

TEST_CASE_METHOD(OllamaProject, "ollama: what is no model is refused, with the reason") {
  const fs::path top = registry.folder() / "v2/library/lab-tiny";
  request.models = entries({"ollama:lab-tiny"});
  CHECK_THAT(failure().cause, ContainsSubstring("airgap.yaml:1: neither " + registry.url()));

  const std::string manifest = registry.push("library/lab-tiny", "latest", "weights");
  write_file(top / "blobs" / oci_digest(Digest::of("weights")), "changed");
  CHECK(failure().code == Code::HashMismatch);
  write_file(top / "manifests/latest", replace_all(manifest, "vnd.ollama", "vnd.oci"));
  CHECK_THAT(failure().cause, ContainsSubstring("has no weights"));
  for (const std::string& text : {replace_all(manifest, "sha256:", "../"), std::string{"<html>"}}) {
    write_file(top / "manifests/latest", text);
    CHECK_THAT(failure().cause, ContainsSubstring("has no valid manifest"));
  }
}

}  // namespace airgap::test
