#include "skypilot/bundle/request.hpp"
#include "tests/bundler/image_fixtures.hpp"

namespace airgap::test {
namespace {

struct TaskBundle {
  TaskBundle() {
    project.set("PIP_INDEX_URL", index.url("/simple"));
    for (const std::string python : {"cp39", "cp310", "cp312"}) {
      index.add({"native", "1.0", {}, python + "-" + python + "-manylinux_2_17_" + this_arch()});
    }
    index.add({"lib", "1.0"});
    index.add({"lib", "2.0"});
    sky.tasks = entries({"tasks/my task.yaml"});
  }

  // The wheels' files, less their platforms.
  std::string bundle(const std::string& task) {
    write_file(project.file("tasks/my task.yaml"), task);
    const auto rounds = rounds_with_skypilot(project.request, sky, project.warnings);
    Strings files;
    for (const auto& route :
         make_bundle(rounds, project.options, project.warnings).manifest.routes) {
      Strings parts = split(fs::path{route.path}.filename().native(), '-');
      if (!route.path.ends_with(".whl") || !has({"native", "lib"}, parts[0])) continue;
      parts.resize(3);
      files.push_back(join(parts, "-"));
    }
    return join(files, " ");
  }

  std::string bundle_in_image(const Members& files, const std::string& user = "") {
    Layout layout{project.file("layout")};
    layout.name(
        "one.example/app:1",
        layout.image({files}, this_arch() == "x86_64" ? "linux/amd64" : "linux/arm64", user));
    project.request.images = entries({"oci:layout"});
    return bundle("resources: {image_id: 'docker:one.example/app:1'}\nsetup: pip install native");
  }

  Project project;
  PythonIndex index;
  SkyRequest sky;
};

TEST_CASE_METHOD(TaskBundle, "tasks: each pip command is resolved apart, for the pods' Python") {
  write_file(project.file("tasks/work/needs.txt"), "native\n");
  CHECK(bundle("workdir: work\nsetup: |\n  pip install lib==1.0\n  pip install lib==2.0 -r "
               "needs.txt\n") == "lib-1.0-py3 lib-2.0-py3 native-1.0-cp310");
}

TEST_CASE_METHOD(TaskBundle,
                 "tasks: a line that would fail offline stops the bundle, unless that is allowed") {
  const std::string task =
      "setup: |\n  pip install lib\n  git clone https://code.example/app.git\n";
  const Error error = error_from([&] { bundle(task); });
  CHECK(error.code == Code::TaskNeedsInternet);
  CHECK_THAT(error.cause, ContainsSubstring("my task.yaml:3") && ContainsSubstring("git clone"));
  CHECK(!fs::exists(project.options.output));

  sky.allow_unknown = true;
  CHECK(bundle(task) == "lib-2.0-py3");
  CHECK_THAT(project.warnings.text, ContainsSubstring("my task.yaml:3"));
}

TEST_CASE_METHOD(TaskBundle, "tasks: bundle.pip says where a rewritten line's packages come from") {
  PythonIndex other;
  SECTION("an index") {
    other.add({"lib", "3.0+gpu"});
    project.request.pip = entries({"--index-url " + other.url("/simple")});
  }
  SECTION("a wheel's URL") {
    const fs::path wheel = write_wheel(other.folder(), {"lib", "3.0+gpu"});
    project.request.pip = entries({other.url("/" + wheel.filename().string())});
    project.request.target.python = "3.12";
  }
  CHECK(bundle("setup: pip install lib==3.0+gpu native") == "lib-3.0+gpu-py3 native-1.0-cp310");
}

TEST_CASE_METHOD(TaskBundle, "tasks: what an image lacks and we cannot supply is reported") {
  Members files{{"usr/bin/bash", ""},
                {"usr/bin/apt-get", ""},
                {"etc/sudoers", "# app ALL=NOPASSWD: ALL\n"},
                {"usr/bin/sudo", ""}};
  SECTION("nothing, for root") {
    CHECK(bundle_in_image(files) == "native-1.0-cp310");
    CHECK(project.warnings.text.empty());
  }
  SECTION("sudo that asks for a password") {
    bundle_in_image(files, "app");
    CHECK_THAT(project.warnings.text,
               ContainsSubstring("one.example/app:1: it runs as 'app', and has no sudo"));
  }
  SECTION("nothing, with sudo") {
    files["etc/sudoers.d/app"] = "app ALL=(ALL) NOPASSWD: ALL\n";
    bundle_in_image(files, "app");
    CHECK(project.warnings.text.empty());
  }
  SECTION("bash, glibc and a package manager") {
    bundle_in_image({{"lib/ld-musl-x86_64.so.1", ""}});
    CHECK_THAT(project.warnings.text, ContainsSubstring("no bash") && ContainsSubstring("musl") &&
                                          ContainsSubstring("no sshd"));
  }
}

}  // namespace
}  // namespace airgap::test
