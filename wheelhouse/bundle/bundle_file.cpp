#include "wheelhouse/bundle/bundle_file.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "wheelhouse/bundle/blob_checker.hpp"

namespace airgap {
namespace {

constexpr const char* kCopyAgain =
    "copy the bundle again, or make it again with 'sky-airgap bundle --locked'";

}  // namespace

std::uint64_t total_size_of(const std::set<Blob>& blobs) {
  std::uint64_t total = 0;
  for (const auto& blob : blobs) total += blob.size_bytes;
  return total;
}

BundleFile::BundleFile(const fs::path& path)
    : path_(path),
      members_(path),
      manifest_text_(members_.document(kManifestMember)),
      id_(Digest::of(manifest_text_)) {
  const std::string what = fmt::format("'{}'", path.string());
  if (members_.has_document(kDeltaMember)) {
    delta_ = DeltaNote::parse(members_.document(kDeltaMember), what);
  }
  if (members_.document(kChecksumMember) != checksum_line_for(id_)) {
    throw damaged("has a manifest that does not match its checksum");
  }
  manifest_ = Manifest::parse(manifest_text_, what);
}

std::optional<DeltaBase> BundleFile::base() const {
  if (!delta_) return {};
  return delta_->base;
}

std::optional<OpenBlob> BundleFile::open(const Digest& digest) const {
  return members_.open(digest);
}

void BundleFile::read_checked(const Blob& blob, const ByteSink& sink) const {
  Hasher hasher;
  if (const auto found = open(blob.digest)) {
    found->read([&](std::string_view bytes) {
      hasher.add(bytes);
      sink(bytes);
    });
  }
  if (hasher.finish() != blob.digest) throw damaged("has the wrong bytes in " + list_of({blob}));
}

void BundleFile::require_trusted(const PublicKeys& keys) const {
  if (keys.empty()) return;
  require_signed(manifest_text_, signature(), keys, "'" + path_.string() + "'");
  if (!carries_files()) return;
  require_signed(members_.document(kCarriedSums), members_.document(kCarriedSignature), keys,
                 fmt::format("what '{}' carries beside its content", path_.string()));
}

std::string BundleFile::checked_text(const Blob& blob) const {
  std::string text;
  read_checked(blob, [&](std::string_view bytes) { text += bytes; });
  return text;
}

// tar unpacks whatever is there, so there must be nothing but what is listed.
void BundleFile::verify_carried() const {
  std::string found;
  for (const auto& [name, bytes] : members_.others()) {
    found += fmt::format("{}  {}\n", bytes ? bytes->digest().hex() : "no plain file", name);
  }
  if (found != members_.document(kCarriedSums))
    throw damaged(fmt::format("has files beside its content that do not match {}", kCarriedSums));
}

std::set<Blob> BundleFile::held_blobs() const {
  std::set<Blob> held = manifest_.blobs();
  std::erase_if(held, [&](const Blob& blob) { return !holds(blob); });
  return held;
}

Error BundleFile::damaged(std::string_view how) const {
  return {Code::BundleDamaged,
          fmt::format("'{}' {}{}", path_.string(), how, members_.blame_parts()),
          is_delta() ? kCopyDeltaAgain : kCopyAgain};
}

// "2 files:", and a line for each.
std::string BundleFile::list_of(const std::set<Blob>& blobs) const {
  constexpr std::size_t kMostNamed = 10;
  Strings lines = manifest_.labels_of(blobs);
  lines.resize(std::min(lines.size(), kMostNamed));
  lines.insert(lines.begin(), count_of(blobs.size(), "file") + ":");
  if (blobs.size() > kMostNamed) {
    lines.push_back(fmt::format("and {} more", blobs.size() - kMostNamed));
  }
  return join(lines, "\n  ");
}

void BundleFile::require_complete() const {
  if (delta_) {
    const DeltaNote found = DeltaNote::of(id_, delta_->base, held_blobs());
    if (found.files != delta_->files) {
      throw damaged(fmt::format("is cut short or damaged: this delta should hold {}, and has {}",
                                count_of(delta_->files, "file"), found.files));
    }
    if (found.seal != delta_->seal) throw damaged("is damaged: it does not match its delta.json");
  } else {
    std::set<Blob> missing = manifest_.blobs();
    std::erase_if(missing, [&](const Blob& blob) { return holds(blob); });
    if (!missing.empty()) throw damaged("is cut short or damaged, and lacks " + list_of(missing));
  }
  if (!members_.fault().empty()) throw damaged("is damaged: " + members_.fault());
}

void BundleFile::require_held(const std::set<Blob>& needed, std::string_view command) const {
  if (!delta_) return;
  std::set<Blob> omitted = needed;
  std::erase_if(omitted, [&](const Blob& blob) { return holds(blob); });
  if (omitted.empty()) return;
  throw Error{Code::BundleIncomplete,
              fmt::format("'{}' is a delta since {}. '{}' needs what it leaves out, {}",
                          path_.string(), delta_->base.text(), command, list_of(omitted)),
              "give it the full bundle, which 'sky-airgap bundle --locked' makes with the same id"};
}

void BundleFile::verify(Progress& progress) const {
  require_complete();
  verify_carried();
  const std::set<Blob> blobs = held_blobs();
  progress.step("verify", "hashing", total_size_of(blobs));
  BlobChecker checker;
  for (const auto& blob : blobs) {
    if (const auto bytes = open(blob.digest)) {
      checker.pass(blob, *bytes, path_.native(),
                   [&](std::string_view part) { progress.advance("verify", part.size()); });
    }
  }
  const std::set<Blob> wrong = checker.wrong_blobs();
  progress.finish("verify");
  if (!wrong.empty()) throw damaged("has the wrong bytes in " + list_of(wrong));
}

}  // namespace airgap
