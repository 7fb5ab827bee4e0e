#include <algorithm>

#include "core/process.hpp"
#include "tests/settings/fixture.hpp"

namespace airgap::test {
namespace {

std::set<std::string> settings_in(const Plan& plan) {
  std::set<std::string> names;
  for (const auto& change : plan.changes) names.insert(change.setting);
  return names;
}

}  // namespace

TEST_CASE_METHOD(Blade, "plan: what is left out is left alone") { CHECK(plan().changes.empty()); }

TEST_CASE_METHOD(Blade, "plan: the head keeps its own clients, resolver, proxy and clock") {
  wish_for_everything();
  wishes.is_head = true;
  facts.clock_skew_s = 1000;
  CHECK(settings_in(plan()) == std::set<std::string>{"fuse", "mirror", "nofile", "shared"});
}

TEST_CASE_METHOD(Blade, "plan: on a mounted system only files change") {
  wish_for_everything();
  wishes.install_apt = {"rsync"};
  facts.live = false;
  const Plan found = plan();
  REQUIRE(found.changes.size() > 20);
  CHECK(std::ranges::all_of(found.changes, [](const Change& change) {
    return std::holds_alternative<PathChange>(change.what);
  }));
  CHECK_THAT(join(found.notes, "\n"), ContainsSubstring("install.apt"));
}

TEST_CASE_METHOD(Blade,
                 "nofile: a kernel ceiling is raised only where it is lower, and stays raised") {
  facts.kernel["fs.file-max"] = 100000;
  wishes.nofile = 500000;
  set_up();
  CHECK(facts.kernel ==
        std::map<std::string, std::uint64_t>{{"fs.file-max", 500000}, {"fs.nr_open", 1048576}});
  wishes.nofile = 2000000;
  facts.kernel["fs.file-max"] = 3000000;
  set_up();
  CHECK_THAT(text("/etc/sysctl.d/90-sky-airgap.conf"),
             ContainsSubstring("\nfs.file-max = 500000\nfs.nr_open = 2000000\n"));
}

TEST_CASE_METHOD(Blade, "nofile: a value that the machine cannot grant is refused") {
  facts.nofile_ceiling = 20000;
  wishes.nofile = 20001;
  const Error error = error_from([&] { plan(); });
  CHECK(error.code == Code::LimitNotGranted);
  CHECK_THAT(error.cause, ContainsSubstring("at most 20000"));
}

TEST_CASE_METHOD(Blade,
                 "proxy: both letter cases get a complete no_proxy, and % is escaped for systemd") {
  wish_for_everything();
  set_up();
  const std::string direct =
      "=\"localhost,127.0.0.1,0.0.0.0,10.0.0.1,10.0.0.11,blade1,10.0.0.12,blade2,.corp.example,"
      "10.244.0.0/16,.svc,.cluster.local\"\n";
  CHECK_THAT(text("/srv/environment"),
             ContainsSubstring("no_proxy" + direct) && ContainsSubstring("NO_PROXY" + direct) &&
                 ContainsSubstring("HTTPS_PROXY=\"http://me:p%40ss@10.0.0.1:3128\""));
  CHECK_THAT(text("/etc/systemd/system.conf.d/90-sky-airgap-proxy.conf"),
             ContainsSubstring("p%%40ss"));

  write_file(root / "srv/environment",
             text("/srv/environment") + "http_proxy=http://old.example\n");
  set_up();
  CHECK(text("/srv/environment").find("old.example") <
        text("/srv/environment").find("10.0.0.1:3128"));
}

TEST_CASE_METHOD(Blade, "hosts: a node that is down stays in the others' files") {
  wish_for_everything();
  set_up();
  CHECK_THAT(
      text("/etc/hosts"),
      ContainsSubstring("newline\n# BEGIN sky-airgap\n10.0.0.11 blade1\n10.0.0.12 blade2\n"));
  wishes.peers = {{"192.0.2.11", {}, "192.0.2.11"}, {"", {"blade2"}, "blade2"}};
  CHECK(plan().changes.empty());
  wishes.peers.pop_back();
  set_up();
  CHECK_THAT(text("/etc/hosts"), !ContainsSubstring("blade2"));
}

TEST_CASE_METHOD(Blade, "dns: each kind of resolv.conf is handled in its own way") {
  wishes.dns = {"10.0.0.1"};
  const char* drop_in = "/etc/systemd/resolved.conf.d/90-sky-airgap.conf";
  SECTION("a plain file gets our server first") {
    set_up();
    CHECK(text("/etc/resolv.conf").find("nameserver 10.0.0.1") <
          text("/etc/resolv.conf").find("192.0.2.53"));
    CHECK(text(drop_in).empty());
  }
  SECTION("a symlink to resolved's stub") {
    fs::remove(root / "etc/resolv.conf");
    fs::create_symlink("../run/systemd/resolve/stub-resolv.conf", root / "etc/resolv.conf");
    const auto original = snapshot();
    SECTION("stays while resolved runs") {
      facts.active_units.insert(kResolvedUnit);
      set_up();
      CHECK(fs::is_symlink(root / "etc/resolv.conf"));
      CHECK_THAT(text(drop_in), ContainsSubstring("DNS=10.0.0.1\n"));
    }
    SECTION("becomes a file when it does not") {
      set_up();
      CHECK_FALSE(fs::is_symlink(root / "etc/resolv.conf"));
      CHECK_THAT(text("/etc/resolv.conf"), ContainsSubstring("nameserver 10.0.0.1\n"));
    }
    undo();
    CHECK(snapshot() == original);
  }
}

TEST_CASE_METHOD(Blade, "ntp: with no time daemon, the remedy names one") {
  wishes.ntp = {"10.0.0.1"};
  fs::remove(root / "lib/systemd/systemd-timesyncd");
  CHECK_THAT(error_from([&] { plan(); }).remedy, ContainsSubstring("chrony"));
  facts.debs_to_install = {"chrony=4.3"};
  set_up();
  CHECK_THAT(text("/etc/chrony/conf.d/sky-airgap.conf"),
             ContainsSubstring("server 10.0.0.1 iburst"));
}

TEST_CASE_METHOD(Blade, "clock: a large skew stops the setup, unless the clock may be set") {
  facts.clock_skew_s = -3600;
  CHECK_THAT(error_from([&] { plan(); }).cause, ContainsSubstring("3600 s behind"));
  wishes.set_clock = true;
  set_up();
  CHECK(machine.performed == Strings{"set the clock to the head's"});
  facts.in_container = true;
  CHECK(error_from([&] { plan(); }).code == Code::ClockSkew);
}

TEST_CASE_METHOD(Blade, "pip: the operator's own pip.conf stays valid, and loses only its index") {
  wish_for_everything();
  write_file(root / "etc/pip.conf",
             "[global]\n  timeout = 60\n  index_url =\n     "
             "https://old.example\n[install]\nindex-url: x\nuser = 1");
  set_up();
  CHECK(plan().changes.empty());
  const Outcome parsed = run({{"python3", "-c",
                               "import configparser, sys; p = configparser.RawConfigParser(); "
                               "p.read(sys.argv[1]); print({s: dict(p[s]) for s in p.sections()})",
                               root / "etc/pip.conf"}});
  CHECK(parsed.out + parsed.err ==
        "{'global': {'timeout': '60', 'index-url': 'http://127.0.0.1:7480/pypi/simple/'}, "
        "'install': {'user': '1'}}\n");
}

TEST_CASE_METHOD(Blade,
                 "uv: the operator's own uv.toml stays valid, with the mirror as first index") {
  wish_for_everything();
  write_file(root / "etc/uv/uv.toml",
             "index-url = 'x'\nnative-tls = true\n[[index]]\nurl = 'https://old.example'\n");
  set_up();
  CHECK(plan().changes.empty());
  const Outcome parsed =
      run({{"python3", "-c", "import sys, tomllib; print(tomllib.load(open(sys.argv[1], 'rb')))",
            root / "etc/uv/uv.toml"}});
  CHECK(parsed.out + parsed.err ==
        "{'native-tls': True, 'index': [{'url': 'http://127.0.0.1:7480/pypi/bundled/'}, "
        "{'url': 'http://127.0.0.1:7480/pypi/simple/', "
        "'default': True}, {'url': 'https://old.example'}]}\n");
}

TEST_CASE_METHOD(Blade, "pip: a key that the operator adds below our block keeps its section") {
  wish_for_everything();
  set_up();
  write_file(root / "etc/pip.conf", text("/etc/pip.conf") + "timeout = 60\n");
  undo();
  CHECK(text("/etc/pip.conf") == "[global]\ntimeout = 60\n");
}

TEST_CASE_METHOD(Blade, "clients: one is not left pointing at a kind that the bundle has dropped") {
  wish_for_everything();
  set_up();
  facts.offer = Offer{.generation = "files only"};
  set_up();
  for (const auto& [path, content] : snapshot()) {
    CAPTURE(path);
    CHECK_THAT(content, !ContainsSubstring("127.0.0.1:7480"));
  }
  CHECK(plan().changes.empty());
}

TEST_CASE_METHOD(Blade, "block: half a marked block is refused, by the file's name") {
  wishes.fuse = true;
  write_file(root / "etc/fuse.conf", "# BEGIN sky-airgap\nmount_max = 9\n");
  CHECK_THAT(describe(error_from([&] { plan(); })), ContainsSubstring("/etc/fuse.conf"));
}

TEST_CASE_METHOD(Blade, "apt: the real apt is told to take a bundle's expired indexes") {
  wish_for_everything();
  set_up();
  CHECK(run({.argv = {"apt-config", "-c",
                      facts.tree.locate("/etc/apt/apt.conf.d/99sky-airgap-mirror"), "shell", "V",
                      "Acquire::Check-Valid-Until/b"}})
            .out == "V='false'\n");
}

}  // namespace airgap::test
