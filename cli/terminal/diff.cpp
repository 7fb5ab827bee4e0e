#include "cli/terminal/diff.hpp"

#include <fmt/format.h>

#include "core/files.hpp"
#include "core/process.hpp"
#include "core/url.hpp"

namespace airgap {
namespace {

// Masks "password: x" and "HF_TOKEN=x". Such a last line enters the diff when we add its line feed.
std::string without_secret_values(const std::string& diff) {
  std::string clean;
  for (const auto& line : lines_of(diff)) {
    const std::size_t mark = line.find_first_of(":=");
    const bool is_secret =
        mark != std::string::npos &&
        is_secret_parameter(std::string{trim(line.substr(0, mark), "+- \"'")} + "=");
    clean += (is_secret ? line.substr(0, mark + 1) + "***" : line) + "\n";
  }
  return redact_credentials(clean);
}

}  // namespace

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
  // The lines around ours are the operator's, and may be secret.
  const Outcome outcome = run(
      {.argv = {"diff", "--unified=0", "--text", "--label", path->before ? path->path : "/dev/null",
                "--label", path->path, scratch / "old", "-"},
       .input = after.bytes});
  if (outcome.status > 1) {
    throw Error{Code::ToolFailed, "diff failed: " + outcome.complaint(), "install GNU diffutils"};
  }
  return without_secret_values(text + outcome.out);
}

}  // namespace airgap
