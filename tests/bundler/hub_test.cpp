#include <fmt/format.h>

#include <catch2/generators/catch_generators.hpp>

#include "core/json.hpp"
#include "tests/bundler/model_fixtures.hpp"

namespace airgap::test {
namespace {

Members tiny_model() {
  return {{"config.json", "{}"},
          {"model.safetensors", noise(70000)},
          {"sub/deep/a b+c%.txt", "odd name"},
          {"empty", ""}};
}

struct HubProject : Project {
  void ask(const Strings& texts) { request.models = entries(texts); }
  // The paths that the mirror lists for the one repository of these tests.
  Strings listed(const std::string& revision = "main") const {
    const auto info = Served{options.output}.get("/hf/api/models/lab/tiny/revision/" + revision);
    const Json siblings = Json::parse(info.value_or("{}")).value("siblings", Json::array());
    Strings paths;
    for (const Json& file : siblings) paths.push_back(file.at("rfilename"));
    return paths;
  }
  void commit_files_named(const Strings& paths) {
    Members files;
    for (const auto& path : paths) files[path] = "content of " + path;
    hub.commit("lab/tiny", files);
  }

  FakeHub hub{*this};
};

}  // namespace

TEST_CASE_METHOD(HubProject, "hub: a model is served by branch and commit, and shared as a cache") {
  const std::string commit = hub.commit("lab/tiny", tiny_model());
  ask({"hf:lab/tiny"});
  CHECK(versions(bundle(), "model") == Strings(4, "hf:lab/tiny " + commit));
  CHECK(warnings.text.empty());

  const Served served{options.output};
  CHECK_THAT(served.get("/hf/api/models/lab/tiny/tree/main").value_or(""),
             ContainsSubstring("config.json") && !ContainsSubstring("xet"));
  Members cache{{"refs/main", commit}};
  for (const auto& [path, bytes] : tiny_model()) {
    CHECK(served.get("/hf/lab/tiny/resolve/main/" + path) == bytes);
    CHECK(served.get(fmt::format("/hf/lab/tiny/resolve/{}/{}", commit, path)) == bytes);
    cache[fmt::format("snapshots/{}/{}", commit, path)] = bytes;
    cache["blobs/" + Digest::of(bytes).hex()] = bytes;
  }
  CHECK(shared_below(*this, "huggingface/hub/models--lab--tiny") == cache);
}

TEST_CASE_METHOD(HubProject, "hub: the commit holds until it is updated, whatever else changes") {
  const std::string first = hub.commit("lab/tiny", tiny_model());
  hub.commit("lab/other", {{"config.json", "other"}});
  ask({"hf:lab/tiny include=*.json"});
  bundle();
  const std::string second = hub.commit("lab/tiny", {{"config.json", "newer"}});

  ask({"hf:lab/tiny", "hf:lab/other"});
  bundle();
  CHECK(listed(first).size() == 4);
  update({"hf:lab/other"});
  CHECK_THAT(lock(), ContainsSubstring(first) && !ContainsSubstring(second));

  const Digest made = bundle_hash();
  check_out_afresh();
  bundle_locked();
  CHECK(bundle_hash() == made);

  update({"hf:lab/tiny"});
  CHECK_THAT(lock(), ContainsSubstring(second) && !ContainsSubstring(first));
}

TEST_CASE_METHOD(HubProject,
                 "hub: with no patterns, only duplicate weights and logs are left out") {
  const Strings needed{"2_Dense/pytorch_model.bin", "config.json", "model.safetensors",
                       "original/tokenizer.model", "speakers.pth"};
  Strings all{"64.tflite",          "coreml/a.mlpackage/x",
              "flax_model.msgpack", "model.pth",
              "onnx/config.json",   "original/consolidated.00.pth",
              "pytorch_model.bin",  "pytorch_model.bin.index.json",
              "runs/events",        "rust_model.ot",
              "tf_model.h5",        "openvino/openvino_model.bin"};
  all.insert(all.end(), needed.begin(), needed.end());
  commit_files_named(all);
  ask({"hf:lab/tiny"});
  bundle();
  CHECK(listed() == needed);
  CHECK_THAT(warnings.text, ContainsSubstring("hf:lab/tiny: left out 12 files"));
  CHECK(lines_of(warnings.text).size() == 1);

  ask({"hf:lab/tiny include=*"});
  bundle();
  CHECK(listed().size() == all.size());
}

TEST_CASE_METHOD(HubProject, "hub: a model's only weights are never left out") {
  const Strings paths = GENERATE(Strings{"config.json", "onnx/model.onnx"}, Strings{"q4.gguf"},
                                 Strings{"adapter_model.safetensors", "pytorch_model.bin"});
  commit_files_named(paths);
  ask({"hf:lab/tiny"});
  bundle();
  CHECK(listed() == paths);
}

TEST_CASE_METHOD(HubProject, "hub: patterns match as in huggingface_hub, and entries merge") {
  commit_files_named({"a.json", "b.json", "my file", "onnx/x/q.onnx", "sub/c.json", "w.bin"});
  ask({"hf:lab/tiny include=*.json exclude=[b]* include=*.gguf",
       "hf:lab/tiny@main include=onnx/ include=my%20fil? include=a.json"});
  bundle();
  CHECK(listed() == Strings{"a.json", "my file", "onnx/x/q.onnx", "sub/c.json"});
  CHECK(warnings.text == "airgap.yaml:1: '*.gguf' matches no file of hf:lab/tiny\n");

  ask({"hf:lab/tiny include=*.gguf"});
  CHECK_THAT(failure().cause, ContainsSubstring("takes no file; the repository has a.json"));
}

TEST_CASE_METHOD(HubProject, "hub: main stands for the only bundled commit, and for no other") {
  hub.commit("lab/tiny", {{"main.txt", "0"}});
  const std::string first = hub.commit("lab/tiny", {{"one.txt", "1"}}, "refs/pr/1");
  const std::string second = hub.commit("lab/tiny", {{"two.txt", "2"}}, "v2");
  ask({"hf:lab/tiny@refs/pr/1"});
  bundle();
  CHECK(listed() == Strings{"one.txt"});
  CHECK(shared_below(*this, "huggingface/hub/models--lab--tiny/refs") ==
        Members{{"main", first}, {"refs/pr/1", first}});

  ask({"hf:lab/tiny@refs/pr/1", "hf:lab/tiny@" + second});
  bundle();
  CHECK(listed().empty());
  CHECK(listed(second) == Strings{"two.txt"});
}

TEST_CASE_METHOD(HubProject, "hub: a renamed model loads under both names") {
  hub.commit("lab/tiny", tiny_model());
  hub.renamed["legacy"] = "lab/tiny";
  ask({"hf:legacy"});
  bundle();
  CHECK(Served{options.output}.get("/hf/legacy/resolve/main/config.json") == "{}");
  CHECK(listed().size() == 4);
  CHECK(shared_below(*this, "huggingface/hub/models--legacy/snapshots").size() == 4);
}

TEST_CASE_METHOD(HubProject, "hub: the token goes to the hub, and nowhere else") {
  hub.commit("lab/tiny", tiny_model());
  hub.gate_token = "hf_secret";
  const std::string place =
      GENERATE("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN_PATH", "HF_HOME", "");
  CAPTURE(place);
  write_file(home() / ".cache/huggingface/token", place.empty() ? "hf_secret\n" : "hf_stale");
  write_file(scratch("hf/token"), "hf_secret\r\n");
  if (place.ends_with("TOKEN")) set(place, "hf_secret");
  if (place == "HF_TOKEN_PATH") set(place, scratch("hf/token"));
  if (place == "HF_HOME") set(place, scratch("hf"));
  ask({"hf:lab/tiny"});
  bundle();

  REQUIRE(hub.storage.requests().size() == 1);
  CHECK_THAT(dump(hub.storage.requests()[0].headers) + lock() + read_file(options.output),
             !ContainsSubstring("hf_secret"));
}

TEST_CASE_METHOD(HubProject, "hub: each refusal has its cause and remedy") {
  hub.commit("lab/tiny", tiny_model());
  hub.gate_token = "hf_right";
  const auto said = [&](const std::string& entry) {
    ask({entry});
    const Error error = failure();
    CHECK(error.code == Code::DownloadFailed);
    return describe(error);
  };
  CHECK_THAT(said("hf:lab/tiny"), ContainsSubstring("airgap.yaml:1: 'hf:lab/tiny' is gated") &&
                                      ContainsSubstring(hub.url("/lab/tiny; then set HF_TOKEN")));
  CHECK_THAT(said("hf:lab/tiny include=*.safetensors"), ContainsSubstring("set HF_TOKEN"));
  CHECK_THAT(said("hf:lab/typo"), ContainsSubstring("'hf:lab/typo' does not exist, or needs"));
  CHECK_THAT(said("hf:lab/tiny@v9"), ContainsSubstring("has no revision 'v9'"));
  set("HF_TOKEN", "hf_wrong");
  CHECK_THAT(said("hf:lab/tiny"),
             ContainsSubstring("the token in HF_TOKEN") && !ContainsSubstring("hf_wrong"));
  set("HF_TOKEN", "hf_wrong\nX-More: 1");
  CHECK_THAT(describe(failure()), ContainsSubstring("one word") && !ContainsSubstring("hf_wrong"));
  CHECK_FALSE(fs::exists(options.lock_file));
}

TEST_CASE_METHOD(HubProject, "hub: a wrong answer never gets into a bundle") {
  struct Fault {
    std::string at, text, link, complaint;
  };
  const Fault fault = GENERATE(
      Fault{"/revision/", "<html>Log in</html>", "", "names no commit"},
      Fault{"/tree/", R"({"error": 1})", "", "no list of files"},
      Fault{"/tree/", R"([{"type": "file", "path": "../up", "size": 1}])", "", "lists \"../up\""},
      Fault{"/tree/", "[]", "<?again>; rel=\"next\"", "in a circle"},
      Fault{"/config.json", "{", "", "the listing says 2"},
      Fault{"/model.safetensors", noise(70000, 2), "", "should have SHA-256"});
  hub.commit("lab/tiny", tiny_model());
  hub.set_hook([&](const HttpRequest& asked) {
    if (!contains(asked.target, fault.at)) return hub.reply_to(asked);
    return HttpReply{.headers = {{"Link", fault.link}}, .text = fault.text};
  });
  ask({"hf:lab/tiny"});
  CHECK_THAT(failure().cause, ContainsSubstring(fault.complaint));
  CHECK_FALSE(fs::exists(options.output));
}

TEST_CASE_METHOD(HubProject, "models: a bad entry is refused before anything is asked") {
  const FakeOllamaRegistry registry{*this};
  const std::string entry =
      GENERATE("lab/tiny", "hf:", "hf:a/b/c", "hf:../b", "hf:a--b", "hf:a/b@", "hf:a/b@../x",
               "hf:a/b *.json", "hf:a/b include=", "ollama:", "ollama:a:b:c", "ollama:a/b/c/d",
               "ollama:../a", "ollama:a include=x", "ollama:http://a",
               "ollama:a:", "ollama:ftp://h.example/a/b", "ollama:me:secret@h.example/a/b");
  CAPTURE(entry);
  ask({"hf:lab/tiny", entry});
  const Error error = failure();
  CHECK(error.code == Code::Config);
  CHECK_THAT(error.cause, ContainsSubstring("airgap.yaml:2: ") && !ContainsSubstring("secret"));
  CHECK(hub.requests().size() + registry.requests().size() == 0);
}

TEST_CASE("upstream: huggingface_hub, old and new, loads from the mirror", "[upstream]") {
  const std::string client = GENERATE("huggingface_hub==0.23.5", "huggingface_hub");
  CAPTURE(client);
  const TempDir packages;
  const Outcome installed =
      run({.argv = {tools_dir() / "uv", "pip", "install", "--quiet", "--python", "/usr/bin/python3",
                    "--target", packages.path(), client}});
  if (!installed.ok()) FAIL(client << " cannot be had: " << installed.complaint());

  HubProject project;
  const std::string commit = project.hub.commit("lab/tiny", tiny_model());
  project.hub.renamed["legacy"] = "lab/tiny";
  project.ask({"hf:legacy"});
  project.bundle();
  const Served served{project.options.output};
  const std::string out = output_of({.argv = {"/usr/bin/python3", "-", commit},
                                     .environment = {{"PYTHONPATH", packages.path()},
                                                     {"HOME", project.home()},
                                                     {"HF_ENDPOINT", served.url("/hf")}},
                                     .inherit_environment = false,
                                     .input = R"(
import sys, huggingface_hub as hub
print(hub.snapshot_download("lab/tiny"))
print(open(hub.hf_hub_download("legacy", "sub/deep/a b+c%.txt", revision=sys.argv[1])).read())
print(len(hub.list_repo_files("legacy")), hub.model_info("legacy").pipeline_tag)
print([item.path for item in hub.list_repo_tree("lab/tiny", "sub")])
for name, file, revision in ("legacy", "no", "main"), ("legacy", "a", "v9"), ("a/b", "c", "main"):
    try:
        hub.hf_hub_download(name, file, revision=revision)
    except Exception as error:
        print(type(error).__name__.replace("Remote", ""))
)"});
  const std::string snapshot = lines_of(out).at(0);
  CHECK(out == snapshot +
                   "\nodd name\n4 fill-mask\n['sub/deep']\n"
                   "EntryNotFoundError\nRevisionNotFoundError\nRepositoryNotFoundError\n");
  CHECK(snapshot.ends_with(commit));
  for (const auto& [path, bytes] : tiny_model())
    CHECK(read_file(fs::path{snapshot} / path) == bytes);
}

}  // namespace airgap::test
