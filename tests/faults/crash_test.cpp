// strace strikes the real programs at each system call that changes something, one after another.
#include <fcntl.h>
#include <sys/file.h>

#include <catch2/catch_get_random_seed.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <random>

#include "core/json.hpp"
#include "tests/cli/site.hpp"
#include "tests/faults/tally.hpp"
#include "wheelhouse/store/manifest.hpp"

namespace airgap::test {
namespace {

using Snapshot = std::map<std::string, std::string>;

enum class Victim : std::uint8_t { Agent, Head };

struct Strike {
  Victim victim;
  std::string effect;  // As strace's inject takes it.
  std::string call;
  int number = 1;
};

std::vector<Strike> first_strikes() {
  // x86_64 has the old calls; aarch64 has only those that end in "at".
  const Strings naming{"?rename",  "?renameat", "?renameat2", "?mkdir", "mkdirat",
                       "?symlink", "symlinkat", "?link",      "linkat"};
  const Strings removing{"?unlink", "unlinkat", "?rmdir"};
  const Strings writing{"write", "pwrite64", "fsync", "fdatasync"};
  std::vector<Strike> strikes{{Victim::Head, "signal=KILL", "write"}};
  for (const Strings* calls : {&naming, &removing, &writing}) {
    for (const auto& call : *calls) {
      strikes.push_back({Victim::Agent, "signal=KILL", call});
      if (calls != &removing) strikes.push_back({Victim::Agent, "error=ENOSPC", call});
    }
  }
  return strikes;
}

class CrashSite : public Site {
 public:
  CrashSite() {
    root = memory_ / "system";
    make_system(root);
    fs::create_directories(dir / "bin");
    fs::copy_file(built_program("sky-airgap"), dir / "bin/sky-airgap");
    write_atomically(dir / "bin/sky-airgap-agent", "#!/bin/sh\nexec $STRACE \"$AGENT\" \"$@\"\n",
                     0755);
  }

  void wish_for(int version) const {
    write_file(dir / "data/vocab.txt", fmt::format("version {}\n", version));
    configure(
        fmt::format("  dns: [192.0.2.{}]\n  fuse: {}\nkeep_free: 0\nbundle: {{files: [data]}}\n",
                    version, version == 2));
    REQUIRE(sky({"bundle"}).ok());
  }

  void must(const Strings& arguments) const {
    const Outcome outcome = node(arguments);
    INFO(outcome.out << outcome.err);
    REQUIRE(outcome.ok());
  }

  // Runs `command` under each strike, from the same start. `recover` gets the trees before and
  // after it.
  void strike_everywhere(const Strings& command,
                         const std::function<void(const Snapshot&, const Snapshot&)>& recover) {
    copy(root, memory_ / "start");
    const Snapshot before = snapshot_of(root);
    must(command);
    const Snapshot after = snapshot_of(root);
    REQUIRE(before != after);
    std::size_t count = 0;
    for (Strike strike : first_strikes()) {
      for (;; ++strike.number, ++count) {
        CAPTURE(command, strike.victim, strike.effect, strike.call, strike.number);
        copy(memory_ / "start", root);
        if (!is_struck(command, strike)) break;
        require_each_file_whole(before, after);
        require_whole_generation();
        // The recovery may crash too.
        if (is_pending() && random_() % 4 == 0) {
          is_struck(command,
                    {Victim::Agent, "signal=KILL", "fsync", 1 + static_cast<int>(random_() % 6)});
          require_each_file_whole(before, after);
        }
        recover(before, after);
      }
    }
    CHECK(count > 20);
    tally(count, "crash points");
  }

  bool is_pending() const { return fs::exists(root / "var/lib/sky-airgap/journal/pending.json"); }
  bool toss() { return random_() % 2 == 0; }

  void require_whole_generation() const {
    const auto config = read_file_if_present(root / "etc/sky-airgap/mirror.json");
    if (!config) return;
    const fs::path blobs = root / "var/lib/sky-airgap/blobs/sha256";
    const std::string generation = Json::parse(*config).at("generation");
    for (const Blob& blob : Manifest::parse(read_file(blobs / generation), "the store").blobs()) {
      REQUIRE(Digest::of_file(blobs / blob.digest.hex()) == blob.digest);
    }
  }

 private:
  static void copy(const fs::path& from, const fs::path& to) {
    fs::remove_all(to);
    REQUIRE(run({.argv = {"cp", "-a", from, to}}).ok());
  }

  bool is_struck(const Strings& arguments, const Strike& strike) const {
    const fs::path log = memory_ / "strace.log";
    const std::string strace =
        fmt::format("strace -o {} -e trace={} -e inject={}:{}:when={}", log.string(), strike.call,
                    strike.call, strike.effect, strike.number);
    // The filter spares a stop at every other call, but strace then injects no signal.
    const char* following = strike.effect.starts_with("error=") ? " -f --seccomp-bpf" : " -f";
    Command struck{
        .argv = strike.victim == Victim::Head ? words_of(strace) : Strings{},
        .environment = {{"AGENT", built_program("sky-airgap-agent")},
                        {"STRACE", strike.victim == Victim::Agent ? strace + following : ""}},
        .directory = dir.path(),
        .timeout = std::chrono::seconds{60}};
    struck.argv.insert(struck.argv.end(), {dir / "bin/sky-airgap", "node", "--root"});
    struck.argv.insert(struck.argv.end() - 1, arguments.begin(), arguments.end());
    struck.argv.push_back(root);
    const Outcome outcome = run(struck);
    REQUIRE_THAT(outcome.err, !ContainsSubstring("error[internal]"));
    REQUIRE(::flock(open_file(root, O_RDONLY).get(), LOCK_EX) ==
            0);  // Until a headless agent is done.
    const std::string trace = read_file(log);
    return contains(trace, "(INJECTED)") || contains(trace, "killed by SIGKILL");
  }

  void require_each_file_whole(const Snapshot& before, const Snapshot& after) const {
    const Snapshot now = snapshot_of(root);
    const auto at = [](const Snapshot& tree, const std::string& path) {
      return tree.contains(path) ? tree.at(path) : "absent";
    };
    Strings torn;
    for (const Snapshot* tree : {&before, &now}) {
      for (const auto& [path, unused] : *tree) {
        const bool is_staged = contains(path, "/.sky-airgap-") && path.ends_with('~');
        if (!is_staged && at(now, path) != at(before, path) && at(now, path) != at(after, path))
          torn.push_back(path);
      }
    }
    CAPTURE(torn);
    REQUIRE(torn.empty());
  }

  TempDir memory_{"/dev/shm"};
  std::mt19937 random_{Catch::getSeed()};
};

}  // namespace

TEST_CASE_METHOD(CrashSite, "crashes: a setup converges, or is rolled back, from every step") {
  const bool is_update = GENERATE(false, true);
  wish_for(1);
  if (is_update) {
    must({"setup"});
    wish_for(2);
  }
  strike_everywhere({"setup"}, [&](const Snapshot& before, const Snapshot& after) {
    if (!is_pending() || toss()) {
      must({"setup"});
      REQUIRE(snapshot_of(root) == after);
      require_whole_generation();
    }
    must({"rollback"});
    REQUIRE(snapshot_of(root) == before);
    require_whole_generation();
  });
}

TEST_CASE_METHOD(CrashSite,
                 "crashes: a rollback is finished, or the setup made again, from every step") {
  const bool is_update = GENERATE(false, true);
  for (int version = 1; version <= (is_update ? 2 : 1); ++version) {
    wish_for(version);
    must({"setup"});
  }
  strike_everywhere({"rollback"}, [&](const Snapshot& set_up, const Snapshot& rolled_back) {
    if (toss()) {
      must({"setup"});
      REQUIRE(snapshot_of(root) == set_up);
    }
    if (is_pending() || snapshot_of(root) == set_up) must({"rollback"});
    REQUIRE(snapshot_of(root) == rolled_back);
    require_whole_generation();
  });
}

TEST_CASE_METHOD(CrashSite, "crashes: a removal is finished from every step") {
  wish_for(1);
  must({"setup"});
  strike_everywhere({"remove", "--yes"}, [&](const Snapshot& /*set_up*/, const Snapshot& bare) {
    must({"remove", "--yes"});
    REQUIRE(snapshot_of(root) == bare);
    REQUIRE_FALSE(fs::exists(root / "var/lib/sky-airgap"));
  });
}

}  // namespace airgap::test
