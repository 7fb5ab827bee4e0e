#include "cli/diff.hpp"

#include <fmt/format.h>

#include "core/files.hpp"
#include "core/process.hpp"
#include "core/url.hpp"

namespace airgap {

std::string diff_of(const Change& change) {
  const auto* path = std::get_if<PathChange>(&change.what);
  if (path == nullptr || !path->after || path->after->kind != Entry::Kind::File) return {};
  const Entry& after = *path->after;
  const Entry before =
      path->before.value_or(Entry{Entry::Kind::File, "", after.mode, after.uid, after.gid});

  std::string text;
  if (before.kind == Entry::Kind::Symlink) {
    text = fmt::format("replaces a symlink to {}\n", before.bytes);
  } else if (std::tie(before.mode, before.uid, before.gid) !=
             std::tie(after.mode, after.uid, after.gid)) {
    text = fmt::format("mode {:04o}, owner {}:{} become {:04o}, {}:{}\n", before.mode, before.uid,
                       before.gid, after.mode, after.uid, after.gid);
  }
  const TempDir scratch;
  write_file(scratch / "old", before.kind == Entry::Kind::File ? before.bytes : "");
  const Outcome outcome = run(
      {.argv = {"diff", "--unified", "--text", "--label", path->before ? path->path : "/dev/null",
                "--label", path->path, scratch / "old", "-"},
       .input = after.bytes});
  if (outcome.status > 1) {
    throw Error{Code::ToolFailed, "diff failed: " + outcome.complaint(), "install GNU diffutils"};
  }
  return redact_credentials(text + outcome.out);
}

}  // namespace airgap
