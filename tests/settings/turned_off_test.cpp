#include <catch2/generators/catch_generators.hpp>

#include "tests/settings/fixture.hpp"

namespace airgap::test {
namespace {

void leave_out(const std::string& name, Wishes& wishes) {
  if (name == "nofile") wishes.nofile.reset();
  if (name == "proxy") wishes.proxy.reset();
  if (name == "dns") wishes.dns.clear();
  if (name == "ntp") wishes.ntp.clear();
  if (name == "hosts") wishes.hosts = false;
}

// Less the line feed that a block needed, folders, and the link that keeps the clock's daemon on.
auto files_of(const Blade& blade) {
  auto files = blade.snapshot();
  std::erase_if(files, [&](const auto& file) {
    return fs::is_directory(blade.root / file.first) || contains(file.first, "sysinit.target");
  });
  for (auto& [name, text] : files) text = std::string{trim(text)};
  return files;
}

}  // namespace

TEST_CASE_METHOD(Blade, "off: a blade is then as one that never had that setting") {
  const std::string name = GENERATE("nofile", "proxy", "dns", "hosts", "ntp");
  CAPTURE(name);
  Blade never;
  never.wish_for_everything();
  leave_out(name, never.wishes);
  never.set_up();

  wish_for_everything();
  set_up();
  leave_out(name, wishes);
  set_up();
  const auto left_alone = snapshot();
  REQUIRE(files_of(*this) != files_of(never));

  wishes.turned_off = {name};
  set_up();
  CHECK(files_of(*this) == files_of(never));
  CHECK(plan().changes.empty());
  undo();
  CHECK(snapshot() == left_alone);
}

TEST_CASE_METHOD(Blade, "off: a symlink comes back, and lines that were added since stay") {
  write_file(root / "run/dhcp/resolv.conf", "nameserver 192.0.2.53\n");
  fs::remove(root / "etc/resolv.conf");
  fs::create_symlink("/run/dhcp/resolv.conf", root / "etc/resolv.conf");
  wish_for_everything();
  set_up();
  wishes.dns = {"10.0.0.2"};
  set_up();
  write_file(root / "etc/hosts", text("/etc/hosts") + "192.0.2.7 printer\n");

  wishes.turned_off = {"dns", "hosts"};
  for (const auto& name : wishes.turned_off) leave_out(name, wishes);
  set_up();
  CHECK(fs::read_symlink(root / "etc/resolv.conf") == "/run/dhcp/resolv.conf");
  CHECK_THAT(text("/etc/hosts"), ContainsSubstring("printer") && !ContainsSubstring("blade1"));

  write_file(root / "etc/hosts", text("/etc/hosts") + "192.0.2.8 scanner\n");
  undo();
  CHECK_THAT(text("/etc/hosts"), ContainsSubstring("scanner") && ContainsSubstring("blade1"));
}

TEST_CASE_METHOD(Blade, "off: a daemon that has started since the setup is restarted") {
  facts.live = false;
  wishes.ntp = {"10.0.0.1"};
  set_up();
  facts.live = true;
  facts.active_units = {kTimesyncdUnit};
  wishes = {.turned_off = {"ntp"}};
  set_up();
  CHECK(has(machine.performed, "restart systemd-timesyncd.service"));
}

TEST_CASE_METHOD(Blade, "mirror: a new bundle needs no restart, but a new port or a hang does") {
  const auto last_start = [&] {
    machine.performed.clear();
    set_up();
    std::erase_if(machine.performed, [](const auto& step) { return !contains(step, "start the"); });
    return join(machine.performed, ", ");
  };
  wish_for_everything();
  CHECK(last_start() == "start the mirror");
  Offer offer = facts.offer.value_or(Offer{});
  offer.generation = "def";
  facts.offer = offer;
  CHECK(last_start() == "start the mirror in place");
  offer.generation = "123";
  facts.offer = offer;
  wishes.mirror_port = 8000;
  CHECK(last_start() == "start the mirror");
  CHECK(last_start().empty());
  facts.mirror_is_stuck = true;
  CHECK(last_start() == "start the mirror");
}

}  // namespace airgap::test
