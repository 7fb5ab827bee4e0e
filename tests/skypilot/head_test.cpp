#include "skypilot/catalog.hpp"
#include "skypilot/head/checkup.hpp"
#include "skypilot/head/edits.hpp"
#include "skypilot/shared_files.hpp"
#include "tests/bundler/fixtures.hpp"
#include "tests/support/snapshot.hpp"
#include "wheelhouse/store/store.hpp"

namespace airgap::test {
namespace {

constexpr const char* kPublishedCheck =
    "import os\n_TEST_IP_LIST = ['https://a.example', 'https://b.example']\nMORE = 1\n";

// A real virtual environment, with a package in SkyPilot's shape.
struct HeadWithSky {
  HeadWithSky() {
    output_of({.argv = {"python3", "-m", "venv", "--without-pip", home / "venv"}});
    const fs::path site{trim(python("import sysconfig; print(sysconfig.get_path('purelib'))"))};
    write_file(site / "sky/__init__.py", "__version__ = '1.2.3'\n");
    write_file(site / "sky/backends/backend_utils.py", kPublishedCheck);
    write_atomically(home / "venv/bin/sky", "#!/bin/sh\n", 0755);
    fs::create_directories(home / ".local/bin");
    fs::create_symlink(home / "venv/bin/sky", home / ".local/bin/sky");
    sky = find_skypilot().value_or(SkyInstallation{});
    REQUIRE(sky.package == site / "sky");
  }

  std::string python(const std::string& code, const std::optional<std::string>& mirror = {}) const {
    return output_of({.argv = {home / "venv/bin/python", "-B", "-c", code},
                      .environment = {{"SKY_AIRGAP_MIRROR", mirror},
                                      {"SKYPILOT_DISABLE_USAGE_COLLECTION", std::nullopt}}});
  }

  Strings faults() const {
    Strings names;
    for (const auto& fault : check_sky_installation(sky, nullptr, mirrors))
      names.push_back(fault.fault);
    return names;
  }

  TempDir home;
  ScopedVariable own_home{"HOME", home.path()};
  ScopedVariable path{"PATH", "/usr/bin:/bin"};
  fs::path catalogs = home / ".sky/catalogs";
  Strings mirrors{"http://10.0.0.1:7480", "http://10.0.0.2:7480"};
  std::map<std::string, std::string> catalog =
      catalog_files({.catalog_version = "v7", .cpu_image_tag = "cpu", .gpu_image_tag = "gpu"},
                    "ours:1", "theirs:2");
  std::map<std::string, std::string> tools{{"setuptools.whl", "bytes"}};
  SkyInstallation sky;
};

TEST_CASE_METHOD(HeadWithSky, "head: an installed SkyPilot is found, with what it lacks") {
  CHECK(sky.version == "1.2.3");
  CHECK(sky.lacking == Strings{"kubernetes", "pip"});
  CHECK(!sky.is_ours());
}

TEST_CASE_METHOD(HeadWithSky, "head: a load balancer that a timeout would end gets none") {
  const fs::path file = sky.package / "serve/load_balancer.py";
  const std::string published = "print(\n    aiohttp.ClientTimeout(5),\n)\n";
  write_file(file, published);
  apply_head_edits(load_balancer_edits(sky));
  CHECK(python("class aiohttp: ClientTimeout = repr\n" + read_file(file)) == "None\n");
  CHECK(load_balancer_edits(sky).empty());
  apply_head_edits(undoing_edits(sky, catalogs));
  CHECK(read_file(file) == published);

  write_file(file, published + "caught = asyncio.TimeoutError\n");
  CHECK(load_balancer_edits(sky).empty());
}

TEST_CASE_METHOD(HeadWithSky, "head: the internet check asks the mirrors, and a pod's own first") {
  const std::string show =
      "from sky.backends.backend_utils import _TEST_IP_LIST as urls; print(*urls)";
  apply_head_edits(internet_check_edits(sky, {"http://10.0.0.9:1"}));
  apply_head_edits(internet_check_edits(sky, mirrors));
  CHECK(python(show) == "http://10.0.0.1:7480/healthz http://10.0.0.2:7480/healthz\n");
  CHECK(python(show, "http://10.0.0.5:7480") ==
        "http://10.0.0.5:7480/healthz http://10.0.0.2:7480/healthz\n");
  CHECK(faults() == Strings{"sky-catalog"});

  write_file(sky.package / "backends/backend_utils.py", kPublishedCheck);
  CHECK(faults() == Strings{"sky-internet-check", "sky-catalog"});
  write_file(sky.package / "backends/backend_utils.py",
             "\n_TEST_IP_LIST = [\n  'https://a.example',\n]\n");
  CHECK(error_from([&] { internet_check_edits(sky, mirrors); }).code == Code::Unsupported);
}

TEST_CASE_METHOD(
    HeadWithSky,
    "head: usage reports are off, and only the API server's pip does without an index") {
  const std::string show =
      "import os; print(*map(os.environ.get, ['SKYPILOT_DISABLE_USAGE_COLLECTION', "
      "'PIP_NO_INDEX']))";
  apply_head_edits(startup_edits(sky, tools));
  CHECK(startup_edits(sky, tools).empty());
  CHECK(python(show) == "1 None\n");
  const ScopedVariable server{"IS_SKYPILOT_SERVER", "true"};
  CHECK(python(show) == "1 1\n");
  CHECK(python("import os; print(*os.listdir(os.environ['PIP_FIND_LINKS'][7:]))") ==
        "setuptools.whl\n");
}

TEST_CASE_METHOD(HeadWithSky,
                 "head: the user's catalog keeps its other rows, and undo gives all back") {
  const std::string header = "Tag,Region,OS,OSVersion,ImageId,CreationDate\n";
  write_file(catalogs / "v7/kubernetes/images.csv", header + "cpu,,,,public:1,\nmine,,,,mine:1,\n");
  write_file(catalogs / "v7/.meta/kubernetes/images.csv.md5", "0123");
  write_file(catalogs / "v7/common/accelerators.csv", "theirs\n");
  const auto before = snapshot_of(home.path());

  apply_head_edits(catalog_edits(catalogs, catalog));
  CHECK(read_file(catalogs / "v7/kubernetes/images.csv") ==
        header + "cpu,,,,ours:1,\ngpu,,,,theirs:2,\nmine,,,,mine:1,\n");
  CHECK(!fs::exists(catalogs / "v7/.meta/kubernetes/images.csv.md5"));
  CHECK(read_file(catalogs / "v7/common/accelerators.csv") == "theirs\n");
  CHECK(fs::exists(catalogs / "v7/common/metadata.csv"));
  CHECK(catalog_edits(catalogs, catalog).empty());

  catalog["v7/kubernetes/images.csv"] = header + "cpu,,,,ours:2,\ngpu,,,,ours:2,\n";
  for (const auto& edits : {catalog_edits(catalogs, catalog), internet_check_edits(sky, mirrors),
                            startup_edits(sky, tools)}) {
    apply_head_edits(edits);
  }
  apply_head_edits(undoing_edits(sky, catalogs));
  CHECK(snapshot_of(home.path()) == before);
  CHECK(undoing_edits(sky, catalogs).empty());
}

TEST_CASE_METHOD(HeadWithSky, "head: undo keeps a row that the user added to our catalog") {
  apply_head_edits(catalog_edits(catalogs, catalog));
  const fs::path file = catalogs / "v7/kubernetes/images.csv";
  write_file(file, read_file(file) + "mine,,,,mine:1,\n");
  apply_head_edits(undoing_edits(sky, catalogs));
  CHECK(read_file(file) == "Tag,Region,OS,OSVersion,ImageId,CreationDate\nmine,,,,mine:1,\n");
}

TEST_CASE("doctor: controllers that are not pinned are a fault of their own") {
  const TempDir folder;
  const fs::path file = folder / "config.yaml";
  const SkyConfigWishes wishes{.mirror_port = 7480};
  const auto faults = [&](const std::string& text) {
    write_file(file, text);
    Strings names;
    for (const auto& fault : check_sky_config(file, wishes)) add_once(names, fault.fault);
    return names;
  };
  CHECK(faults("") == Strings{"sky-controllers", "sky-config"});
  CHECK(faults(merge_sky_config("", file, wishes).bytes).empty());
  CHECK(faults(merge_sky_config("serve: {controller: {resources: {cloud: aws}}}\n", file, wishes)
                   .bytes) == Strings{"sky-controllers"});
  CHECK(faults("serve: [") == Strings{"sky-config"});
}

TEST_CASE("doctor: why a replica is STARTING") {
  const auto fault = [](ReplicaProbe probe) {
    probe.port = 8080;
    return why_not_ready(probe).value_or(Finding{}).fault;
  };
  CHECK(fault({.proxied = true, .connection = "open"}) == "replica-proxied");
  CHECK(fault({.connection = "silent"}) == "replica-unreachable");
  CHECK(fault({.connection = "refused", .listeners = "0: 0100007F:1F90 00000000:0000 0A"}) ==
        "replica-on-loopback");
  CHECK(fault({.connection = "refused", .listeners = "0: 0100007F:1F91 00000000:0000 0A"}) ==
        "replica-not-listening");
  CHECK(fault({.connection = "open", .status = 404}) == "replica-probe-fails");
  CHECK(fault({.connection = "open", .status = 200}).empty());
}

}  // namespace
TEST_CASE("head: nothing is installed from a bundle with a wrong byte in any file") {
  Project project;
  const ScopedVariable data{"XDG_DATA_HOME", std::nullopt};
  Store store{project.scratch("store")};
  const Manifest manifest{
      .target = {.arch = this_arch()},
      .routes = {{"/conda/python", "text/plain", store.add_bytes("the real Python")}},
      .shared = {
          {(fs::path{kSkySharedFolder} / kSkyVersionFile).string(), store.add_bytes("1.2.3")}}};
  BundleOutput output{project.request.base_dir, std::nullopt};
  REQUIRE(write_bundle(output, manifest, store, project.warnings).empty());
  output.publish(project.options.output);
  write_file(project.options.output,
             replace_all(read_file(project.options.output), "the real", "the fake"));
  const BundleFile bundle{project.options.output};
  CHECK(error_from([&] { BundledSkyPilot{bundle}.install(project.warnings); }).code ==
        Code::BundleDamaged);
}

}  // namespace airgap::test
