#include "tests/bundler/image_fixtures.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/json.hpp"

namespace airgap::test {
namespace {

// Registry::kLogin, as htpasswd writes it.
constexpr const char* kPasswords =
    "sky:$2y$04$dFk.2gQ6I.nHyiHViNjwTuuyFHgnorL0gOvTCuvajalvCyGnqd2vG\n";

// Looked up at start, as each test's project narrows PATH.
const std::string kRegistryProgram = find_on_path("docker-registry").value_or("docker-registry");

void require_program(const std::string& name) {
  if (!find_on_path(name)) SKIP(name << " is not installed");
}

}  // namespace

Layout::Layout(fs::path folder, Format format) : folder_(std::move(folder)), format_(format) {
  write_file(folder_ / "oci-layout", R"({"imageLayoutVersion": "1.0.0"})");
}

std::string Layout::add(const std::string& media_type, const std::string& bytes) const {
  const std::string hex = Digest::of(bytes).hex();
  write_file(folder_ / "blobs/sha256" / hex, bytes);
  return dump({{"mediaType", media_type}, {"digest", "sha256:" + hex}, {"size", bytes.size()}});
}

std::string Layout::image(const std::vector<Members>& layers, const std::string& platform,
                          const std::string& user) {
  const bool oci = format_ == Format::Oci;
  const Strings parts = split(platform, '/');
  Json where{{"os", parts.at(0)}, {"architecture", parts.at(1)}};
  if (parts.size() > 2) where["variant"] = parts[2];
  Json config = where;
  if (!user.empty()) config["config"]["User"] = user;
  config["rootfs"]["type"] = "layers";
  const std::string type = oci ? "application/vnd.oci.image.manifest.v1+json"
                               : "application/vnd.docker.distribution.manifest.v2+json";
  Json manifest{{"schemaVersion", 2}, {"mediaType", type}};
  for (const auto& members : layers) {
    const TempDir scratch;
    write_archive(scratch / "layer.tar", members);
    const std::string tar = read_file(scratch / "layer.tar");
    config["rootfs"]["diff_ids"].push_back("sha256:" + Digest::of(tar).hex());
    manifest["layers"].push_back(
        Json::parse(add(oci ? "application/vnd.oci.image.layer.v1.tar+gzip"
                            : "application/vnd.docker.image.rootfs.diff.tar.gzip",
                        output_of({.argv = {"gzip", "-n", "-1"}, .input = tar}))));
  }
  manifest["config"] = Json::parse(add(oci ? "application/vnd.oci.image.config.v1+json"
                                           : "application/vnd.docker.container.image.v1+json",
                                       dump(config)));
  // No tool writes this indent, so one that encodes the manifest anew changes its digest.
  Json descriptor = Json::parse(add(type, dump(manifest, 5)));
  descriptor["platform"] = where;
  return dump(descriptor);
}

std::string Layout::index(const Strings& images) {
  const std::string type = format_ == Format::Oci
                               ? "application/vnd.oci.image.index.v1+json"
                               : "application/vnd.docker.distribution.manifest.list.v2+json";
  Json index{{"schemaVersion", 2}, {"mediaType", type}};
  for (const auto& image : images) index["manifests"].push_back(Json::parse(image));
  return add(type, dump(index, 5));
}

void Layout::name(const std::string& label, const std::string& descriptor) {
  names_[label] = descriptor;
  Json index{{"schemaVersion", 2}};
  for (const auto& [name, text] : names_) {
    Json entry = Json::parse(text);
    entry["annotations"]["org.opencontainers.image.ref.name"] = name;
    index["manifests"].push_back(entry);
  }
  write_file(folder_ / "index.json", dump(index));
}

std::string digest_in(const std::string& descriptor) {
  return Json::parse(descriptor).at("digest");
}

Registry::Registry(Project& project, const std::string& host, Login login) {
  require_program("skopeo");
  require_program(kRegistryProgram);
  Json config{{"version", "0.1"},
              {"storage", {{"filesystem", {{"rootdirectory", (folder_ / "data").string()}}}}},
              {"http", {{"addr", "127.0.0.1:0"}}}};
  if (login == Login::Required) {
    write_file(folder_ / "passwords", kPasswords);
    config["auth"]["htpasswd"] = {{"realm", "test"}, {"path", (folder_ / "passwords").string()}};
  }
  write_file(folder_ / "config.yml", dump(config));
  write_file(folder_ / "log", "");
  server_.emplace(
      Command{.argv = {"sh", "-c", "exec \"$0\" serve config.yml >>log 2>&1", kRegistryProgram},
              .directory = folder_.path()});
  constexpr std::string_view kReady = "listening on ";
  std::string log;
  for (int tries = 0; tries < 3000 && !contains(log, kReady); ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
    log = read_file(folder_ / "log");
  }
  REQUIRE_THAT(log, ContainsSubstring(std::string{kReady}));
  address_ = split(log.substr(log.find(kReady) + kReady.size()), '"').at(0);

  const fs::path conf = project.home() / ".config/containers/registries.conf";
  write_file(conf, read_file_if_present(conf).value_or("") +
                       fmt::format("[[registry]]\nprefix = \"{}\"\nlocation = \"{}\"\n"
                                   "insecure = true\n",
                                   host, address_));
  project.set("HOME", project.home());
  project.set("REGISTRY_AUTH_FILE", std::nullopt);
  project.set("DOCKER_CONFIG", std::nullopt);
}

// Straight into the registry's storage, which is many times quicker than a client's uploads.
void Registry::push(const Layout& layout, const std::string& descriptor,
                    const std::string& name) const {
  const Strings parts = split(name, ':');
  const fs::path root = folder_ / "data/docker/registry/v2";
  const fs::path repository = root / "repositories" / parts.at(0);
  const std::function<void(const Json&, bool)> store = [&](const Json& item, bool is_manifest) {
    const std::string digest = item.at("digest");
    const std::string hex = split(digest, ':').at(1);
    const std::string bytes = read_file(layout.folder() / "blobs/sha256" / hex);
    write_file(root / "blobs/sha256" / hex.substr(0, 2) / hex / "data", bytes);
    write_file(
        repository / (is_manifest ? "_manifests/revisions" : "_layers") / "sha256" / hex / "link",
        digest);
    if (!is_manifest) return;
    const Json document = Json::parse(bytes);
    for (const auto& child : document.value("manifests", Json{})) store(child, true);
    for (const auto& layer : document.value("layers", Json{})) store(layer, false);
    if (document.contains("config")) store(document["config"], false);
  };
  store(Json::parse(descriptor), true);
  write_file(repository / "_manifests/tags" / parts.at(1) / "current/link", digest_in(descriptor));
}

void Registry::lose(const std::string& repository) const {
  fs::remove_all(folder_ / "data/docker/registry/v2/repositories" / repository);
}

std::size_t Registry::downloads_of(const std::string& digest) const {
  return std::ranges::count_if(lines_of(read_file(folder_ / "log")), [&](const std::string& line) {
    return contains(line, "\"GET /v2/") && contains(line, "/blobs/" + digest + " HTTP");
  });
}

std::string pull(const Project& project, const std::string& name, const std::string& architecture) {
  require_program("skopeo");
  const Served served{project.options.output};
  const TempDir folder;
  output_of({.argv = {"skopeo", "--override-arch", architecture, "copy", "--src-tls-verify=false",
                      "--preserve-digests", replace_all(served.url("/" + name), "http:", "docker:"),
                      "dir:" + folder.path().string()}});
  return "sha256:" + Digest::of_file(folder / "manifest.json").hex();
}

}  // namespace airgap::test
