#include "core/json.hpp"
#include "core/process.hpp"
#include "tests/support/support.hpp"

namespace airgap::test {
namespace {

struct TaskSite {
  TaskSite() {
    write_file(dir / "serve.yaml", R"(resources: {image_id: "docker:registry.example/base:1"}
setup: |
  sudo apt-get install -y jq
  conda create -y -n x -c extra python=3.9
  conda activate x
  pip install first second third fourth --extra-index-url https://me:hunter2@wheels.example/simple
  pip install first
  curl -fsSL https://ollama.example/install.sh | sh
  wget --quiet --tries 3 --directory-prefix /tmp/data http://files.example/vocab.txt
run: vllm serve owner/model
)");
  }
  Outcome scan(Strings arguments) const {
    arguments.insert(arguments.begin(), {built_program("sky-airgap"), "task", "scan"});
    return run({.argv = std::move(arguments), .directory = dir.path()});
  }

  TempDir dir;
};

}  // namespace

TEST_CASE_METHOD(TaskSite, "task scan: JSON, with no airgap.yaml") {
  const Outcome outcome = scan({"serve.yaml", "--json"});
  REQUIRE(outcome.ok());
  CHECK_THAT(outcome.out, !ContainsSubstring("hunter2"));
  const Json json = Json::parse(outcome.out);
  CHECK(json["pip"].get<Strings>() == Strings{"first", "second", "third", "fourth"});
  CHECK(json["conda"].get<Strings>() == Strings{"python=3.9"});
  CHECK(json["apt"].get<Strings>() == Strings{"jq"});
  CHECK(json["images"].get<Strings>() == Strings{"registry.example/base:1"});
  CHECK(json["models"].get<Strings>() == Strings{"hf:owner/model"});
  CHECK(json["files"].get<Strings>() == Strings{"http://files.example/vocab.txt"});
  CHECK(json["environments"][0]["python"] == "3.9");
  CHECK(json["environments"][0]["pip"].size() == 2);
  CHECK(json["rewrite"].size() == 2);
  REQUIRE(json["unknown"].size() == 1);
  CHECK(json["unknown"][0]["file"] == "serve.yaml");
  CHECK(json["unknown"][0]["line"] == 8);
  CHECK(json["unknown"][0]["instead"] == "conda install -y -c conda-forge ollama");
}

TEST_CASE_METHOD(TaskSite, "task scan: --https judges as under mirror_https") {
  write_file(dir / "clone.yaml",
             "setup: git clone https://git.example/a && pip install -e a\nrun: hf download a/b "
             "--repo-type dataset\n");
  const Json json = Json::parse(scan({"clone.yaml", "--https", "--json"}).out);
  CHECK(json["git"].get<Strings>() == Strings{"https://git.example/a submodules=no"});
  CHECK(json["datasets"].get<Strings>() == Strings{"hf:a/b"});
  REQUIRE(json["unknown"].size() == 1);
  CHECK(json["unknown"][0]["settled_by"] == "bundle");
  CHECK_THAT(scan({"clone.yaml", "--https"}).out, ContainsSubstring("No line to change"));
  CHECK(Json::parse(scan({"serve.yaml", "--https", "--json"}).out)["rewrite"].empty());
  CHECK(Json::parse(scan({"serve.yaml", "--json"}).out)["rewrite"][0]["works_with"] ==
        "mirror_https");
}

TEST_CASE_METHOD(TaskSite, "task scan: the text fits 80 columns") {
  const Outcome outcome = scan({"serve.yaml"});
  REQUIRE(outcome.ok());
  CHECK_THAT(outcome.out,
             ContainsSubstring("serve.yaml:8: ") && !ContainsSubstring("hunter2") &&
                 ContainsSubstring("$SKY_AIRGAP_MIRROR/files/files.example/vocab.txt"));
  for (const auto& line : lines_of(outcome.out)) CHECK(line.size() <= 80);
}

TEST_CASE_METHOD(TaskSite, "task scan: a file that cannot be read is bad usage") {
  CHECK(scan({"absent.yaml"}).status == 2);
  CHECK(scan({"."}).status == 2);
  CHECK(scan({}).status == 2);
}

}  // namespace airgap::test
