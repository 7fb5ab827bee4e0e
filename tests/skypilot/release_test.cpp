#include "skypilot/release.hpp"

#include <fcntl.h>

#include "skypilot/python_text.hpp"
#include "tests/bundler/fixtures.hpp"

namespace airgap::test {
namespace {

SkyRelease release_in_file(const fs::path& wheel) {
  return SkyRelease::read(
      {std::make_shared<Fd>(open_file(wheel, O_RDONLY)), 0, fs::file_size(wheel)},
      split(wheel.filename().native(), '-').at(1));
}

SkyRelease published_release(const std::string& requirement) {
  const TempDir folder;
  const Outcome outcome = run({.argv = {"python3", "-m", "pip", "download", "--no-deps",
                                        "--only-binary=:all:", "--python-version=3.10", "--dest",
                                        folder.path(), requirement}});
  if (!outcome.ok()) FAIL("pip cannot download " + requirement + ": " + outcome.complaint());
  return release_in_file(fs::directory_iterator { folder.path() } -> path());
}

TEST_CASE("release: the pins of SkyPilot 0.9.3 are read from its wheel") {
  const SkyRelease sky = SkyRelease::from(published_release("skypilot==0.9.3").notes());
  CHECK(sky.pip == Strings{"pip", "setuptools", "wheel", "skypilot[kubernetes,remote]==0.9.3",
                           "setuptools<70", "ray[default]==2.9.3", "flask", "uvicorn", "fastapi",
                           "httpx"});
  CHECK(sky.debs == Strings{"rsync", "curl", "wget", "netcat-openbsd", "gcc", "patch", "pciutils",
                            "fuse", "fuse3", "openssh-server", "socat"});
  CHECK(sky.python == "3.10");
  CHECK(sky.as_of == "2025-05-22");
  CHECK(sky.catalog_version == "v7");
  CHECK(sky.cpu_image_tag == "skypilot:custom-cpu-ubuntu-2004");
  CHECK(sky.gpu_image_tag == "skypilot:custom-gpu-ubuntu-2004");
}

TEST_CASE("release: so are those of 0.14.1, whose source is laid out otherwise") {
  const SkyRelease sky = published_release("skypilot==0.14.1");
  CHECK(sky.pip == Strings{"pip", "setuptools", "wheel", "skypilot[kubernetes,remote]==0.14.1",
                           "setuptools<70", "click<8.3.0", "ray[default]==2.9.3",
                           "pydantic-core==2.41.1", "uvicorn", "fastapi", "httpx"});
  CHECK(has(sky.debs, "socat"));
  CHECK(!has(sky.debs, "fuse"));
  CHECK(sky.catalog_version == "v8");
  CHECK(sky.cpu_image_tag == "skypilot:custom-cpu-ubuntu-2204-v1");
}

TEST_CASE("release: and those of 0.14.3, which chooses its Ray at launch") {
  const SkyRelease sky = published_release("skypilot==0.14.3");
  CHECK(sky.pip == Strings{"pip", "setuptools", "wheel", "skypilot[kubernetes,remote]==0.14.3",
                           "setuptools<70", "click<8.3.0", "ray[default]==2.56.1",
                           "pydantic-core==2.41.1", "uvicorn", "fastapi", "httpx"});
  CHECK(sky.python == "3.10");
}

// Fails when SkyPilot moves a fact, which is when 'skypilot: latest' fails for users.
TEST_CASE("release: the newest one can be read") {
  const std::string pins = join(published_release("skypilot").pip, " ");
  CHECK_THAT(pins, ContainsSubstring(" ray[default]=="));
  CHECK_THAT(pins, !ContainsSubstring("{") && !ContainsSubstring("}"));
}

TEST_CASE("release: a wheel that does not tell is refused, and nothing is guessed") {
  const TempDir folder;
  const Error error =
      error_from([&] { release_in_file(write_wheel(folder.path(), {"skypilot", "99.0"})); });
  CHECK(error.code == Code::Unsupported);
  CHECK_THAT(error.cause, ContainsSubstring("sky/skylet/constants.py"));
}

TEST_CASE(
    "python text: an assignment's literals are joined, and comments and other names passed over") {
  const std::string source =
      "# A = 'no'\nNOT_A = 'no'\nA: str = (  # it's\n  f'{X} \\'(' \"b\"\n)\nB = 'c'";
  CHECK(assigned_string(source, "A") == "{X} '(b");
  CHECK(assigned_string(source, "B") == "c");
  CHECK(!assigned_string(source, "C"));
}

}  // namespace
}  // namespace airgap::test
