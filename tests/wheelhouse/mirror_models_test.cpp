#include <catch2/generators/catch_generators.hpp>

#include "tests/support/support.hpp"
#include "wheelhouse/mirror/mirror.hpp"
#include "wheelhouse/store/store.hpp"

namespace airgap::test {
namespace {

struct ModelMirror {
  // The status, then the header's value.
  std::string ask(const HttpRequest& request, const std::string& header) {
    const Blob blob = store.add_bytes("{}");
    const std::map<std::string, std::string> commit{{"X-Repo-Commit", "abc"}};
    const Manifest manifest{
        .routes = {{"/hf/api/models/lab/tiny/revision/main", "application/json", blob},
                   {"/hf/api/models/lab/tiny/tree/main", "top", blob},
                   {"/hf/api/models/lab/tiny/tree/main?recursive", "all", blob},
                   {"/hf/lab/tiny/resolve/main/config.json", "text/plain", blob, commit},
                   {"/ollama/v2/library/both/manifests/latest", "model", blob},
                   {"/v2/docker.io/library/both/manifests/latest", "image", blob}},
        .fallbacks = {{"/hf/", "models", "https://hub.example/"}},
        .images = {{"docker.io", "library/both", "latest"}}};
    const Mirror mirror{manifest, store, {.proxy = proxy, .on_miss = [&](const Miss& miss) {
                                            misses.push_back(miss);
                                          }}};
    const HttpReply reply = mirror.answer(request);
    std::string text = std::to_string(reply.status);
    for (const auto& [name, value] : reply.headers) {
      if (name == header) text += " " + value;
    }
    return text;
  }

  TempDir dir;
  Store store{dir.path()};
  std::optional<Url> proxy;
  std::vector<Miss> misses;
};

}  // namespace

TEST_CASE_METHOD(ModelMirror,
                 "hub mirror: a file has its commit, and a listing heeds 'recursive'") {
  CHECK(ask({"HEAD", "/hf/lab/tiny/resolve/main/config.json"}, "X-Repo-Commit") == "200 abc");
  const std::string tree = "/hf/api/models/lab/tiny/tree/main";
  CHECK(ask({"GET", tree + "?expand=False&recursive=True"}, "Content-Type") == "200 all");
  CHECK(ask({"GET", tree + "/?recursive=false"}, "Content-Type") == "200 top");
}

TEST_CASE_METHOD(ModelMirror, "hub mirror: a probe of a bundled model is no miss, and stays here") {
  proxy = Url::parse("http://proxy.example");
  const HttpRequest probe =
      GENERATE(HttpRequest{"HEAD", "/hf/lab/tiny/resolve/main/adapter_config.json"},
               HttpRequest{"GET", "/hf/api/models/lab/tiny/tree/main/additional_chat_templates"},
               HttpRequest{"GET", "/hf/api/models/lab/tiny/commits/main"});
  CHECK(ask(probe, "X-Error-Code") == "404 EntryNotFound");
  CHECK(ask(probe, "X-Repo-Commit") == "404");
  CHECK(misses.empty());
}

TEST_CASE_METHOD(ModelMirror, "hub mirror: a miss names the entry that would bring it") {
  struct Case {
    std::string target, code, entry;
  };
  const Case missed = GENERATE(
      Case{"/hf/a/b/resolve/main/sub/config.json", "RepoNotFound", "hf:a/b"},
      Case{"/hf/gpt2/resolve/main/config.json", "RepoNotFound", "hf:gpt2"},
      Case{"/hf/api/models/gpt2", "RepoNotFound", "hf:gpt2"},
      Case{"/hf/api/models/a/tree/tree/v1?recursive=true", "RepoNotFound", "hf:a/tree@v1"},
      Case{"/hf/lab/tiny/resolve/refs%2Fpr%2F1/a", "RevisionNotFound", "hf:lab/tiny@refs/pr/1"},
      Case{"/hf/lab/tiny/resolve/main/model.onnx", "EntryNotFound", ""},
      Case{"/hf/datasets/a/resolve/main/a.csv", "RepoNotFound", "hf:a"},
      Case{"/hf/a/b%0D%0A%5D/resolve/main/a", "RepoNotFound", ""});
  CAPTURE(missed.target);
  CHECK(ask({"GET", missed.target}, "X-Error-Code") == "404 " + missed.code);
  REQUIRE(misses.size() == 1);
  CHECK(misses[0].name == missed.entry);
  CHECK(misses[0].kind == (missed.entry.empty()                    ? ""
                           : contains(missed.target, "/datasets/") ? "datasets"
                                                                   : "models"));
  CHECK(classify_miss(misses[0].path, misses[0].kind) == misses[0]);
}

TEST_CASE_METHOD(ModelMirror, "hub mirror: with a proxy, an unknown model is sent upstream") {
  proxy = Url::parse("http://proxy.example");
  CHECK(ask({"GET", "/hf/api/models/a/b/tree/refs%2Fpr%2F1?recursive=true"}, "Location") ==
        "302 https://hub.example/api/models/a/b/tree/refs%2Fpr%2F1?recursive=true");
  CHECK(ask({"GET", "/hf/%2E%2E/other"}, "Location") == "404");
  CHECK(misses.size() == 1);
}

TEST_CASE_METHOD(ModelMirror, "ollama mirror: a model and an image may have the same name") {
  const std::map<std::string, std::string> ollama{{"user-agent", "ollama/0.24.0 (amd64 linux)"}};
  CHECK(ask({"GET", "/v2/library/both/manifests/latest", ollama}, "Content-Type") == "200 model");
  CHECK(ask({"GET", "/v2/library/both/manifests/latest"}, "Content-Type") == "200 image");

  CHECK(ask({"GET", "/v2/library/both/manifests/7b", ollama}, "") == "404");
  REQUIRE(misses.size() == 1);
  CHECK(misses[0].kind + " " + misses[0].name == "models ollama:both:7b");
  CHECK(classify_miss(misses[0].path, misses[0].kind) == misses[0]);
}

}  // namespace airgap::test
