#include <fcntl.h>

#include "core/messages.hpp"
#include "core/process.hpp"
#include "tests/support/support.hpp"

namespace airgap::test {
using namespace std::chrono_literals;

TEST_CASE("process: large input and output flow at once without a deadlock") {
  const std::string input(3UL << 20, 'x');
  const Outcome outcome = run({.argv = {"sh", "-c", "tee /dev/stderr; exit 3"}, .input = input});
  CHECK(outcome.status == 3);
  CHECK((outcome.out == input && outcome.err == input));
}

TEST_CASE("process: the environment is what the command says") {
  const ScopedVariable inherited{"AIRGAP_A", "a"};
  const Strings argv{"/bin/sh", "-c", "echo ${AIRGAP_A-no} ${AIRGAP_B-no}"};
  CHECK(run({argv, {{"AIRGAP_B", "b"}}}).out == "a b\n");
  CHECK(run({argv, {{"AIRGAP_A", std::nullopt}}}).out == "no no\n");
  CHECK(run({.argv = argv, .inherit_environment = false}).out == "no no\n");
}

TEST_CASE("process: a missing, failing or hanging program gets an error that says which") {
  CHECK(error_from([] { run({{"no-such-program"}}); }).code == Code::ToolMissing);
  CHECK_THAT(
      error_from([] { run_checked({{"sh", "-c", "echo why >&2; false"}}, Code::Io, ""); }).cause,
      ContainsSubstring("why"));
  CHECK_THAT(error_from([] { run({.argv = {"sleep", "60"}, .timeout = 0s}); }).cause,
             ContainsSubstring("did not finish"));
}

TEST_CASE("files: a write that is not published leaves nothing") {
  const TempDir dir;
  {
    const TempFile staged{dir.path()};
    write_all(staged.fd(), "half", "");
  }
  CHECK(fs::is_empty(dir.path()));
}

TEST_CASE("files: rewriting a user's file keeps its mode and the symlink to it") {
  const TempDir dir;
  write_atomically(dir / "real", "old", 0600);
  fs::create_symlink("real", dir / "link");
  rewrite_file(dir / "link", "new");
  CHECK(fs::is_symlink(dir / "link"));
  CHECK(read_file(dir / "real") == "new");
  CHECK(fs::status(dir / "real").permissions() == fs::perms{0600});
}

TEST_CASE("messages: raw bytes between lines are not taken for lines") {
  const TempDir dir;
  write_file(dir / "link", "one\na\nb\ntwo\nshort");
  const Fd file = open_file(dir / "link", O_RDONLY);
  PipeStream stream{file.get(), -1};
  Messages messages{stream};
  std::string raw;
  const ByteSink keep = [&](std::string_view bytes) { raw += bytes; };
  CHECK(messages.receive_line() == "one");
  messages.receive_bytes(4, keep);
  CHECK(raw == "a\nb\n");
  CHECK(messages.receive_line() == "two");
  CHECK(error_from([&] { messages.receive_bytes(6, keep); }).code == Code::AgentFailed);
}

TEST_CASE("process: no program inherits our passwords") {
  const ScopedVariable passphrase{"SKY_AIRGAP_SIGN_PASSPHRASE", "hush"};
  const ScopedVariable password{"SKY_AIRGAP_SUDO_PASSWORD", "hush"};
  CHECK_THAT(run({.argv = {"env"}}).out, ContainsSubstring("PATH=") && !ContainsSubstring("hush"));
}

TEST_CASE("process: an installer that hangs is ended, and one that computes in silence is not") {
  const std::chrono::seconds stall{2};
  const Error error = error_from(
      [&] { run({.argv = {"sh", "-c", "echo unpacking; sleep 60"}, .longest_stall = stall}); });
  CHECK_THAT(error.cause, ContainsSubstring("hangs") && ContainsSubstring("unpacking"));
  int signs = 0;
  const Outcome busy = run({.argv = {"sh", "-c", "timeout 3 sh -c 'while :; do :; done'; true"},
                            .longest_stall = stall,
                            .on_progress = [&] { ++signs; }});
  CHECK(busy.ok());
  CHECK(signs > 1);
}

}  // namespace airgap::test
