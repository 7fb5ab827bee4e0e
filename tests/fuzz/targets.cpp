// libFuzzer's targets for the parsers that we wrote. FUZZ_TARGET names one; see scripts/sanitize.
#include <fmt/format.h>

#include "bundler/apt/list.hpp"
#include "bundler/conda/list.hpp"
#include "bundler/lock.hpp"
#include "bundler/pip/list.hpp"
#include "cli/config/config.hpp"
#include "core/address.hpp"
#include "core/deb822.hpp"
#include "core/process.hpp"
#include "node-setup/doctor/log_reader.hpp"
#include "settings/engine/block.hpp"
#include "skypilot/task/record_file.hpp"
#include "skypilot/task/scan.hpp"
#include "wheelhouse/bundle/bundle_file.hpp"
#include "wheelhouse/mirror/git_protocol.hpp"
#include "wheelhouse/mirror/mirror.hpp"
#include "wheelhouse/store/origin_path.hpp"
#include "yaml/edit.hpp"

namespace airgap {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

const TempDir& scratch() {
  static const TempDir folder;
  return folder;
}

fs::path saved_as(const char* name, const std::string& bytes) {
  write_file(scratch() / name, bytes);
  return scratch() / name;
}

struct NoBlobs : BlobSource {
  std::optional<OpenBlob> open(const Digest& /*digest*/) const override {
    return OpenBlob{.size_bytes = 10};
  }
};

void fuzz_request(const std::string& text) {
  static const NoBlobs blobs;
  const Blob blob{{}, 10};
  static const Manifest manifest{
      .routes = {{"/files/a", "text/plain", blob},
                 {"/pypi/simple/a/", "text/html", blob},
                 {"/pypi/simple/a/", "application/json", blob},
                 {"/v2/r.example/a/manifests/1", "application/json", blob},
                 {"/hf/a/b/resolve/main/c", "text/plain", blob},
                 {origin_route_path("https://o.example/a"), "text/plain", blob}},
      .fallbacks = {{"/apt/d.example/", "apt", "http://d.example/"}},
      .images = {{"r.example", "a", "1"}},
      .origins =
          std::set<OriginPrefix>{{"https://o.example/", ""}, {"https://o.example/hub/", "/hf/"}}};
  static const Mirror mirror{manifest, blobs, {}};
  Strings lines = split(text, '\n');
  lines.resize(5);
  const HttpReply reply = mirror.answer({.method = lines[3].empty() ? "GET" : lines[3],
                                         .target = lines[0],
                                         .headers = {{"range", lines[1]}, {"accept", lines[2]}},
                                         .origin = lines[4].empty() ? "" : "https://o.example"});
  require(!reply.blob || reply.blob->offset + reply.blob->size_bytes <= blob.size_bytes);
  for (const auto& [name, value] : reply.headers)
    require(value.find_first_of("\r\n") == std::string::npos);
}

void fuzz_words(const std::string& text) {
  Url::parse(text);
  AddressRange::parse(text);
  parse_size(text);
  redact_credentials(text);
  control_field(decode_text(text), "Package");
  signer_id_of(text);
  causes_in_log(text);
  without_block(with_block(text, "ours\n"));
  require(percent_decode(percent_encode_path(text)) == text);
  expand_hosts(text);
}

void fuzz_sources(const std::string& text) {
  std::vector<AptEntry> entries;
  read_sources_file(saved_as(text.starts_with("deb") ? "a.list" : "a.sources", text), "a", entries);
}

void fuzz_requirements(const std::string& text) {
  Paths paths{scratch().path()};
  saved_as("r.txt", text);
  read_pip_list({{{{"-r r.txt"}}, scratch().path()}}, paths);
}

void fuzz_environment(const std::string& text) {
  Paths paths{scratch().path()};
  saved_as("e.yml", text);
  read_conda_list({{"e.yml"}}, paths);
}

using FuzzTarget = void (*)(const std::string&);

FuzzTarget chosen_target() {
  const std::map<std::string, FuzzTarget> targets{
      {"bundle",
       [](const std::string& text) { BundleFile{saved_as("b", text)}.require_complete(); }},
      {"config", [](const std::string& text) { Config::parse(text, scratch() / "airgap.yaml"); }},
      {"edit",
       [](const std::string& text) {
         edit_yaml(text, "f",
                   {YamlEdit::append(YamlPath{} / "bundle" / "pip", YamlTree::text("six"))});
       }},
      {"environment", fuzz_environment},
      {"git",
       [](const std::string& text) {
         answer_git_fetch(text, "a1 refs/tags/v1\nb2 refs/tags/v1^{}\n");
       }},
      {"lock", [](const std::string& text) { Lock::parse(text, "f").serialize(); }},
      {"manifest", [](const std::string& text) { Manifest::parse(text, "f").serialize(); }},
      {"record",
       [](const std::string& text) {
         saved_as("t.yaml.record", text);
         record_text(read_records_of(scratch() / "t.yaml"));
       }},
      {"request", fuzz_request},
      {"requirements", fuzz_requirements},
      {"shell",
       [](const std::string& text) {
         scan_task_file(saved_as("t.yaml", "setup: |\n  " + replace_all(text, "\n", "\n  ")));
       }},
      {"sources", fuzz_sources},
      {"task", [](const std::string& text) { scan_task_file(saved_as("t.yaml", text)); }},
      {"words", fuzz_words}};
  return targets.at(environment_value("FUZZ_TARGET").value_or(""));
}

}  // namespace
}  // namespace airgap

// Any exception but our Error would reach the user as an internal one, and so ends the run.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) try {
  static const auto target = airgap::chosen_target();
  target({data, size});
  return 0;
} catch (const airgap::Error&) {
  return 0;
}
