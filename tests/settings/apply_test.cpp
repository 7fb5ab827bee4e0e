#include <sys/wait.h>
#include <unistd.h>

#include "tests/settings/fixture.hpp"

namespace airgap::test {

TEST_CASE_METHOD(Blade, "apply: nothing is left to do after a setup, and rollback restores all") {
  const auto original = snapshot();
  wish_for_everything();
  facts.kernel["fs.file-max"] = 100000;
  facts.debs_to_install = {"rsync=3.2"};
  set_up();
  CHECK(snapshot() != original);
  CHECK(plan().changes.empty());

  machine.performed.clear();
  CHECK(undo().packages_left == Strings{"rsync=3.2"});
  CHECK(snapshot() == original);
  CHECK(facts.kernel.at("fs.file-max") == 100000);
  CHECK(machine.performed ==
        Strings{"stop sky-airgap-mirror.service", "stop systemd-timesyncd.service",
                "reload systemd's configuration", "refresh apt's lists of the mirror"});
  CHECK_FALSE(undo().found_setup);
}

TEST_CASE_METHOD(Blade, "apply: each rollback undoes one setup, and an idle run is not one") {
  const auto original = snapshot();
  wishes.nofile = 5000;
  set_up();
  const auto first = snapshot();
  wishes.nofile = 6000;
  set_up();
  set_up();
  undo();
  CHECK(snapshot() == first);
  undo();
  CHECK(snapshot() == original);
}

TEST_CASE_METHOD(Blade, "apply: a failure at any step leaves the blade as it was") {
  const auto original = snapshot();
  wish_for_everything();
  const auto changes = plan().changes;
  REQUIRE(changes.size() > 30);
  for (std::size_t failing = 0; failing < changes.size(); ++failing) {
    std::size_t step = 0;
    const auto fail_once = [&](const Change&) {
      if (step++ == failing) throw Error{Code::DiskFull, "full", ""};
    };
    CHECK(error_from([&] {
            apply_changes(changes, Journal{facts.tree}, machine, fail_once);
          }).code == Code::DiskFull);
    REQUIRE(snapshot() == original);
    CHECK(facts.active_units.empty());
    CHECK_FALSE(undo().found_setup);
  }
}

TEST_CASE_METHOD(Blade, "apply: a setup whose process died is found, and undone") {
  const auto original = snapshot();
  wish_for_everything();
  const pid_t child = ::fork();
  if (child == 0) {
    apply_changes(plan().changes, Journal{facts.tree}, machine, [](const Change& change) {
      if (change.setting == "fuse") ::_exit(0);
    });
    ::_exit(1);
  }
  ::waitpid(child, nullptr, 0);
  REQUIRE(snapshot() != original);
  CHECK(Journal{facts.tree}.pending().has_value());
  CHECK(undo().found_setup);
  CHECK(snapshot() == original);
}

TEST_CASE_METHOD(Blade, "apply: a file that changes between plan and write is not overwritten") {
  wish_for_everything();
  const auto changes = plan().changes;
  write_file(root / "etc/hosts", "theirs\n");
  const auto edited = snapshot();
  CHECK(error_from([&] { apply_changes(changes, Journal{facts.tree}, machine); }).code ==
        Code::EditedSince);
  CHECK(snapshot() == edited);
}

TEST_CASE_METHOD(Blade, "rollback: the operator's later edits are never lost") {
  wish_for_everything();
  wishes.nofile = 65536;
  facts.kernel["fs.file-max"] = 10000;
  set_up();
  write_file(root / "etc/resolv.conf", text("/etc/resolv.conf") + "options rotate\n");
  write_file(root / "etc/sysctl.d/90-sky-airgap.conf", "mine\n");
  const auto edited = snapshot();

  CHECK_THAT(
      error_from([&] { undo(); }).cause,
      ContainsSubstring("/etc/sysctl.d/90-sky-airgap.conf") && !ContainsSubstring("resolv.conf"));
  CHECK(snapshot() == edited);

  CHECK(undo(OnEdited::Keep).notes.size() == 1);
  CHECK(text("/etc/sysctl.d/90-sky-airgap.conf") == "mine\n");
  CHECK(text("/etc/resolv.conf") == "search corp.example\nnameserver 192.0.2.53\noptions rotate\n");
}

TEST_CASE_METHOD(Blade, "journal: a newer or damaged one is refused, and nothing changes") {
  wishes.fuse = true;
  set_up();
  const auto set = snapshot();
  const fs::path file = root / "var/lib/sky-airgap/journal/000001.json";
  write_file(file, replace_all(read_file(file), "\"format\": 1", "\"format\": 2"));
  CHECK(error_from([&] { undo(); }).code == Code::FormatTooNew);
  write_file(file, "{");
  CHECK_THAT(error_from([&] { undo(); }).cause, ContainsSubstring("damaged"));
  CHECK(snapshot() == set);
}

TEST_CASE_METHOD(Blade, "tree: no symlink leads out of the root") {
  const TempDir outside;
  fs::create_directory_symlink(outside.path(), root / "etc/security");
  fs::create_symlink("../../../../../../.." / outside.path().relative_path() / "fuse",
                     root / "etc/fuse.conf");
  wishes = {.nofile = 5000, .fuse = true};
  set_up();
  CHECK(fs::is_empty(outside.path()));
  CHECK(fs::exists(root / outside.path().relative_path() / "limits.d/90-sky-airgap.conf"));
  CHECK(fs::exists(root / outside.path().relative_path() / "fuse"));

  fs::create_symlink("loop", root / "loop");
  CHECK(error_from([&] { facts.tree.resolve("/loop"); }).code == Code::Io);
}

}  // namespace airgap::test
