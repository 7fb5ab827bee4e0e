#include <sys/stat.h>

#include <catch2/generators/catch_generators.hpp>

#include "agent/setup/live_machine.hpp"
#include "agent/store/share_build.hpp"
#include "settings/paths.hpp"
#include "settings/settings.hpp"
#include "tests/support/support.hpp"

namespace airgap {
Setting plan_shared_files;
}

namespace airgap::test {
namespace {

// A mounted system, with the real store, setting and actions.
struct SharingBlade {
  void offer(const std::map<std::string, std::string>& files) {
    Manifest manifest;
    for (const auto& [path, bytes] : files) {
      manifest.shared.push_back({path, store.add_bytes(bytes)});
    }
    content = std::make_unique<Content>(tree, supplies.wishes.store_dir, manifest.serialize());
    supplies.content = content.get();
  }
  std::vector<Change> changes() const {
    const Facts facts{.tree = tree, .offer = content->offer()};
    Draft draft{facts};
    plan_shared_files(facts, supplies.wishes, draft);
    return std::move(draft).finish().changes;
  }
  void set_up() { apply_changes(changes(), Journal{tree}, machine); }
  void undo() { CHECK(roll_back(Journal{tree}, machine, OnEdited::Refuse).failures.empty()); }
  fs::path shared() const { return tree.locate(kSharedDir); }

  TempDir root;
  Tree tree{root.path()};
  Supplies supplies{.wishes = {.store_dir = "/data/store"}};
  Store store{root / "data/store"};
  std::unique_ptr<Content> content;
  MountedMachine machine{tree, supplies};
};

}  // namespace

TEST_CASE("shared files: they are the store's own copy, and every user can read them") {
  SharingBlade blade;
  blade.offer({{"a/b/weights", "heavy"}, {"a/again", "heavy"}});
  const mode_t mask = ::umask(0077);
  blade.set_up();
  ::umask(mask);

  for (const char* name : {"a/b/weights", "a/again"}) {
    CHECK(fs::equivalent(blade.shared() / name, blade.store.path_of(Digest::of("heavy"))));
    CHECK(static_cast<int>(fs::status(blade.shared() / name).permissions()) == 0644);
  }
  for (const char* name : {".", "a", "a/b"}) {
    CHECK(static_cast<int>(fs::status(blade.shared() / name).permissions()) == 0755);
  }
  CHECK(blade.changes().empty());
}

TEST_CASE("shared files: an update leaves running pods their folder, and rollback undoes it") {
  SharingBlade blade;
  blade.offer({{"model", "first"}});
  blade.set_up();
  const fs::path first = blade.shared();
  blade.offer({{"model", "second"}});
  blade.set_up();
  const fs::path second = blade.shared();
  CHECK(read_file(first / "model") == "first");
  CHECK(read_file(second / "model") == "second");

  blade.undo();
  CHECK(blade.shared() == first);
  CHECK_FALSE(fs::exists(second));
  blade.undo();
  CHECK_FALSE(blade.tree.read(kSharedDir));
  CHECK_FALSE(fs::exists(first.parent_path()));
}

TEST_CASE("shared files: a bundle with none still gives pods a folder to mount") {
  SharingBlade blade;
  blade.offer({});
  blade.set_up();
  CHECK(fs::is_empty(blade.shared()));
  CHECK(blade.changes().empty());
}

TEST_CASE("shared files: one that was lost or cut short is mended in place") {
  SharingBlade blade;
  const std::map<std::string, std::string> files{{"a/lost", "one"}, {"cut", "other"}};
  blade.offer(files);
  blade.set_up();
  fs::remove_all(blade.shared() / "a");
  fs::resize_file(blade.shared() / "cut", 1);

  blade.offer(files);
  REQUIRE(blade.changes().size() == 1);
  blade.set_up();
  for (const auto& [path, bytes] : files) CHECK(read_file(blade.shared() / path) == bytes);
}

TEST_CASE("shared files: a list that does not fit in one folder is refused") {
  const std::string path =
      GENERATE("", "/etc/passwd", "../up", "a/../../up", "a/./b", "a//b", "a/", "kept", "kept/in");
  CAPTURE(path);
  const std::vector<SharedFile> files{{"kept", {Digest::of("a"), 1}}, {path, {Digest::of("b"), 1}}};
  CHECK(error_from([&] { share_id_of(files); }).code == Code::BundleDamaged);
}

}  // namespace airgap::test
