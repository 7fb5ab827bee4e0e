#include <catch2/generators/catch_generators.hpp>

#include "cli/config/config.hpp"
#include "cli/config/config_edit.hpp"
#include "tests/support/support.hpp"

namespace airgap::test {

TEST_CASE("config: a model is a text or a map, and is content to bundle") {
  const Config config = Config::parse(R"(bundle:
  models:
    - ollama:codellama:7b
    - {name: "hf:lab/tiny", revision: 1.10, include: ["*.json", "50% off"], exclude: onnx/}
)",
                                      "airgap.yaml");
  REQUIRE(config.bundle.models.size() == 2);
  CHECK(config.bundle.models[0].text == "ollama:codellama:7b");
  CHECK(config.bundle.models[1].origin.says(config.bundle.models[1].text) ==
        "airgap.yaml:4: hf:lab/tiny@1.10 include=*.json include=50%25%20off exclude=onnx/");
  CHECK(config.wants_bundle());
}

TEST_CASE("config: a model's map is checked") {
  const std::string item =
      GENERATE("hf: lab/tiny", "{name: 'hf:a/b', includes: x}", "{name: 'ollama:a', include: x}",
               "{name: 'hf:a/b@v1', revision: v2}", "{name: 'hf:a/b', revision: a b}",
               "{name: 'hf:a/b', exclude: ['']}");
  CAPTURE(item);
  const Error error =
      error_from([&] { Config::parse("bundle:\n  models:\n  - " + item, "a.yaml"); });
  CHECK(error.code == Code::Config);
  CHECK(error.cause.starts_with("a.yaml:3: "));
}

TEST_CASE("config: a missed model is added beside those that are there") {
  const std::string before = GENERATE("bundle:\n  models:\n    - name: hf:a/b\n      include: x\n",
                                      "bundle: {models: [{name: 'hf:a/b'}]}\n");
  const std::string after = with_bundle_entries(before, "a.yaml", {{"models", {"hf:c/d@v1"}}});
  const WantedList models = Config::parse(after, "a.yaml").bundle.models;
  REQUIRE(models.size() == 2);
  CHECK(models[1].text == "hf:c/d@v1");
}

}  // namespace airgap::test
