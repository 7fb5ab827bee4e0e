#include "bundler/pip/parts.hpp"

#include "tests/support/support.hpp"

namespace airgap::test {
namespace {

struct LongList {
  LongList() {
    for (int i = 0; i < 1200; ++i) add("p" + std::to_string(i), "==1.0");
  }
  void add(const std::string& name, const std::string& rest) {
    list.requirements.push_back({name + rest, name});
  }
  // Each part also needs `shared`, and gets the version that `version_for` gives.
  std::optional<std::vector<PythonPackage>> resolve(
      const std::string& shared, const std::function<std::string(const PipList&)>& version_for) {
    parts.clear();
    return resolve_in_parts(list, [&](const PipList& part) {
      parts.push_back(part);
      std::vector<PythonPackage> packages{{shared, version_for(part)}};
      for (const auto& requirement : part.requirements)
        packages.push_back({requirement.name, "1.0"});
      return packages;
    });
  }
  static std::string always_one(const PipList& /*part*/) { return "1.0"; }
  static bool may_build(const PipList& part) {
    return !has(part.uv_options, "--only-binary=:all:");
  }

  PipList list;
  std::vector<PipList> parts;
};

TEST_CASE_METHOD(LongList,
                 "parts: each obeys the pins that it needs, and builds nothing to find them") {
  add("last", "[a,b] == 1.0 ; python_version >= '3.8'");
  const auto packages =
      resolve("last", [](const PipList& part) {
        return part.constraints.back().text == "last== 1.0 ; python_version >= '3.8'" ? "1.0"
                                                                                      : "2.0";
      }).value_or(std::vector<PythonPackage>{});
  REQUIRE(packages.size() == 1201);
  CHECK(packages.front().name + " " + packages.front().version == "last 1.0");
  CHECK(std::ranges::none_of(parts, may_build));
  for (const PipList& part : parts) CHECK(part.constraints.size() <= 1001);
}

TEST_CASE_METHOD(LongList, "parts: an open package or an sdist brings in all pins") {
  std::optional<std::vector<PythonPackage>> packages;
  SECTION("a package that the list does not name") { packages = resolve("open", always_one); }
  SECTION("one whose pin is for another platform") {
    add("open", "==1.0.5; os_name == 'nt'");
    packages = resolve("open", always_one);
  }
  SECTION("one that must be built") {
    add("sdist", "==1.0");
    packages = resolve("sdist", [](const PipList& part) {
      if (!may_build(part)) throw Error{Code::Unsolvable, "it has no wheel", ""};
      return "1.0";
    });
  }
  CHECK(packages.value_or(std::vector<PythonPackage>{}).size() == 1201);
  std::erase_if(parts, std::not_fn(may_build));
  REQUIRE(parts.size() >= 2);
  for (const PipList& part : parts) CHECK(part.constraints.size() == list.requirements.size());
}

TEST_CASE_METHOD(LongList, "parts: a list that leaves a choice is resolved whole") {
  CHECK(!resolve("open", [&](const PipList&) { return std::to_string(parts.size()); }));
  for (const char* rest :
       {"", ">=1", "==1.*", " @ https://files.example/a==1.whl", "; os_name=='posix'"}) {
    CAPTURE(rest);
    add("open", rest);
    CHECK(!resolve("open", always_one));
    CHECK(parts.empty());
    list.requirements.pop_back();
  }
}

}  // namespace
}  // namespace airgap::test
