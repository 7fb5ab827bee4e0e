#include "bundler/since.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <array>

#include "core/log.hpp"

namespace airgap {
namespace {

Error neither_bundle_nor_lock(const fs::path& path) {
  return {
      Code::Usage, fmt::format("'{}' is neither a bundle nor a lock", path.string()),
      "give --since the bundle or delta that the blades have, or the lock that it was made from"};
}

// Absent for a tar. The file is read only once, as it may be a pipe from 'git show'.
std::optional<std::string> text_unless_tar(const fs::path& path) {
  constexpr std::size_t kMagicOffset = 257;
  constexpr std::string_view kTarMagic{"ustar  \0", 8};
  const Fd file = open_file(path, O_RDONLY);
  std::string text;
  std::array<char, 16384> buffer{};
  while (const std::size_t count = read_some(file.get(), buffer, path.native())) {
    text.append(buffer.data(), count);
    if (text.size() > kMagicOffset && text.compare(kMagicOffset, kTarMagic.size(), kTarMagic) == 0)
      return {};
    if (text.size() > kMaxLockBytes) throw neither_bundle_nor_lock(path);
  }
  return text;
}

OldContent content_of_lock(const std::string& text, const fs::path& path) try {
  OldContent old{{{"lock", Digest::of(text)}}, Lock::parse(text, path.string()).environments};
  for (const auto& [name, environment] : old.locked) {
    for (const auto& [source, section] : environment.sections) {
      for (const auto& pin : section.pins) old.baseline.blobs.insert(pin.blob);
    }
  }
  return old;
} catch (Error& error) {
  if (error.code != Code::LockInvalid) throw;
  if (!contains(decode_text(text), "\n[environments.")) throw neither_bundle_nor_lock(path);
  error.remedy = "restore that lock from version control, or give --since the bundle made from it";
  throw;
}

enum class Packing : std::uint8_t { None, Delta, Full };

// Even a damaged bundle may be the last place that has a pinned file.
Packing packing_of(const fs::path& path) try {
  return BundleMembers{path}.has_document(kDeltaMember) ? Packing::Delta : Packing::Full;
} catch (const Error& error) {
  if (error.code != Code::BundleUnreadable) throw;
  return Packing::None;
}

bool is_sound_copy(const fs::path& copy, const fs::path& original) try {
  const BundleFile bundle{copy};
  if (bundle.is_delta() ||
      BundleMembers{original}.document(kChecksumMember) != checksum_line_for(bundle.id())) {
    return false;
  }
  Progress silent;
  bundle.verify(silent);
  return true;
} catch (const Error& error) {
  if (error.code == Code::Interrupted) throw;
  log_debug(error.cause);
  return false;
}

}  // namespace

OldContent OldContent::read(const fs::path& path) {
  return with_context("reading --since", [&]() -> OldContent {
    const bool is_split = PartList::read(path) || PartList::read(bundle_of_part(path));
    if (const auto text = is_split ? std::nullopt : text_unless_tar(path))
      return content_of_lock(*text, path);
    const BundleFile bundle{path};
    return {{{"bundle", bundle.id()}, bundle.manifest().blobs()}};
  });
}

void require_harmless_delta(const fs::path& output, const fs::path& since) {
  std::error_code absent;
  const bool replaces_base = fs::equivalent(output, since, absent);
  const Packing replaced = packing_of(output);
  if (replaced == Packing::None && replaces_base) {
    throw Error{Code::Usage, fmt::format("the delta cannot replace '{}'", output.string()),
                "give the delta a file name of its own with -o"};
  }
  if (replaced == Packing::Full && (replaces_base || !is_sound_copy(since, output))) {
    throw Error{Code::Usage,
                fmt::format("the delta would replace the full bundle '{}', which a new blade needs",
                            output.string()),
                "give the delta a file name of its own with -o, or move that bundle away first"};
  }
}

}  // namespace airgap
