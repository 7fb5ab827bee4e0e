#include "tests/bundler/fixtures.hpp"

namespace airgap::test {
namespace {

struct Environments {
  Environments() {
    project.set("PIP_INDEX_URL", index.url("/simple"));
    project.request.target.python = "3.12";
    index.add({"lib", "1.0"});
    index.add({"lib", "2.0", {}, "py3-none-any", "Requires-Python: >=3.10\n"},
              "data-requires-python=\"&gt;=3.10\"");
    project.request.pip = entries({"lib"});
    older = project.request;
    older.target.python = "3.9";
  }

  BundleResult bundle(const std::vector<Environment>& others) {
    const Round first = [&](const Answers&) {
      return std::vector<Environment>{{kBladesEnvironment, project.request}};
    };
    return make_bundle({first, [&](const Answers&) { return others; }}, project.options,
                       project.warnings);
  }

  Project project;
  PythonIndex index;
  BundleRequest older;
};

TEST_CASE_METHOD(Environments, "environments: each gets its own versions, from one index") {
  CHECK(bundle({{"older", older}}).manifest.target.python == "3.12");
  index.go_down();
  const Served served{project.options.output};
  for (const auto& [python, version] :
       std::map<std::string, std::string>{{"3.9", "1.0"}, {"3.12", "2.0"}}) {
    CHECK_THAT(output_of({.argv = {tools_dir() / "uv", "pip", "compile", "-", "--no-cache",
                                   "--python-version", python, "--default-index",
                                   served.url("/pypi/simple")},
                          .input = "lib"}),
               ContainsSubstring("lib==" + version));
  }
}

TEST_CASE_METHOD(
    Environments,
    "environments: the lock gives the same bundle, and names one that is new or gone") {
  bundle({{"older", older}});
  const Digest first = project.bundle_hash();
  index.add({"lib", "3.0"});
  fs::remove(project.options.output);
  project.options.locked = true;
  bundle({{"older", older}});
  CHECK(project.bundle_hash() == first);

  CHECK_THAT(error_from([&] { bundle({}); }).cause, ContainsSubstring("'older' is gone"));
  CHECK_THAT(error_from([&] { bundle({{"older", older}, {"more", older}}); }).cause,
             ContainsSubstring("'more' is new"));
  older.pip = entries({"lib<2"});
  CHECK_THAT(error_from([&] { bundle({{"older", older}}); }).cause,
             ContainsSubstring("older pip: 'lib<2' is new"));

  project.options.locked = false;
  bundle({});
  CHECK_THAT(project.lock(), !ContainsSubstring("older"));
}

TEST_CASE_METHOD(Environments,
                 "environments: an index with no dates gives the newest, with a warning") {
  older.pip_as_of = "2025-01-01";
  CHECK(has(versions(bundle({{"older", older}}), "pip"), "lib 1.0"));
  CHECK_THAT(project.warnings.text, ContainsSubstring("as they were on 2025-01-01"));
}

TEST_CASE_METHOD(Environments,
                 "environments: an optional list with no solution is only a warning") {
  older.pip = entries({"lib==2.0"});
  CHECK(error_from([&] { bundle({{"older", older}}); }).code == Code::Unsolvable);
  older.pip_is_optional = true;
  CHECK(has(versions(bundle({{"older", older}}), "pip"), "lib 2.0"));
  CHECK_THAT(project.warnings.text, ContainsSubstring("Python 3.9 goes without the pip list"));
}

TEST_CASE_METHOD(
    Environments,
    "environments: a lone package that loses its version moves to the newest, and stays") {
  BundleRequest lone = project.request;
  lone.pip_no_deps = true;
  project.request.pip.clear();
  lone.pip = entries({"lib==1.0"});
  bundle({{"lone", lone}});
  lone.pip = entries({"lib"});
  CHECK(has(versions(bundle({{"lone", lone}}), "pip"), "lib 2.0"));
  index.add({"lib", "3.0"});
  CHECK(has(versions(bundle({{"lone", lone}}), "pip"), "lib 2.0"));
}

}  // namespace
}  // namespace airgap::test
