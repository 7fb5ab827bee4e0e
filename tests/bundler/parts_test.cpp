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
  // Each part also needs "shared", which the list does not name.
  std::optional<std::vector<PythonPackage>> resolve(const Strings& shared_versions) {
    parts.clear();
    return resolve_in_parts(list, [&](const PipList& part) {
      std::vector<PythonPackage> packages{{"shared", shared_versions.at(parts.size())}};
      for (const auto& requirement : part.requirements)
        packages.push_back({requirement.name, "1.0"});
      parts.push_back(part);
      return packages;
    });
  }

  PipList list;
  std::vector<PipList> parts;
};

TEST_CASE_METHOD(LongList, "parts: each is bound by all pins, and together they answer the list") {
  add("last", "[a,b] == 1.0 ; python_version >= '3.8'");
  CHECK(resolve({"1", "1", "1"}).value_or(std::vector<PythonPackage>{}).size() == 1202);
  REQUIRE(parts.size() == 3);
  CHECK(parts[0].constraints.size() == 1201);
  CHECK(parts[0].constraints.back().text == "last== 1.0 ; python_version >= '3.8'");
}

TEST_CASE_METHOD(LongList, "parts: a list that leaves a choice is resolved whole") {
  CHECK(!resolve({"1", "2", "1"}));
  for (const char* rest :
       {"", ">=1", "==1.*", " @ https://files.example/a==1.whl", "; os_name=='posix'"}) {
    CAPTURE(rest);
    add("open", rest);
    CHECK(!resolve({"1", "1", "1"}));
    CHECK(parts.empty());
    list.requirements.pop_back();
  }
}

}  // namespace
}  // namespace airgap::test
