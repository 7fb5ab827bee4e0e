#pragma once

#include "tests/bundler/fixtures.hpp"

namespace airgap::test {

// A Hugging Face hub on loopback, and the project's HF_ENDPOINT. It lists two files a page, and
// sends those named *.safetensors or *.bin from another server, as the real one does.
class FakeHub : public Upstream {
 public:
  explicit FakeHub(Project& project);

  // Returns the commit.
  std::string commit(const std::string& repository, const Members& files,
                     const std::string& branch = "main");
  HttpReply reply_to(const HttpRequest& request) const;

  std::map<std::string, std::string> renamed;
  std::string gate_token;  // When set, the files need it.
  Upstream storage;

 private:
  HttpReply listing(const Members& files, const HttpRequest& request) const;

  std::map<std::string, std::map<std::string, std::string>> refs_;  // By repository.
  std::map<std::string, Members> commits_;
};

// An Ollama registry on loopback, which stands in for the project's default one.
class FakeOllamaRegistry : public Upstream {
 public:
  explicit FakeOllamaRegistry(Project& project);
  // Returns the manifest. `name` is NAMESPACE/MODEL.
  std::string push(const std::string& name, const std::string& tag, const std::string& weights);
};

inline constexpr const char* kOllamaConfig = R"({"model_format":"gguf"})";
std::string ollama_manifest_for(const std::string& weights);

// The bundle's shared files below a folder, with their content.
Members shared_below(const Project& project, const std::string& folder);

}  // namespace airgap::test
