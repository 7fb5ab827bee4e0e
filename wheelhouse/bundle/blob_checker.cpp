#include "wheelhouse/bundle/blob_checker.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "core/interrupt.hpp"

namespace airgap {
namespace {

constexpr std::uint64_t kPieceBytes = 512UL << 10;
// Below this, waking the other thread costs more than the hash.
constexpr std::uint64_t kSmallBlobBytes = 32UL << 10;

}  // namespace

BlobChecker::BlobChecker() : worker_([this](const std::stop_token& stop) { hash_until(stop); }) {}

void BlobChecker::pass(const Blob& blob, const OpenBlob& bytes, std::string_view subject,
                       const ByteSink& sink) {
  if (bytes.size_bytes < kSmallBlobBytes) {
    Hasher hasher;
    bytes.read(
        [&](std::string_view part) {
          hasher.add(part);
          sink(part);
        },
        subject);
    const std::scoped_lock lock{mutex_};
    if (hasher.finish() != blob.digest) wrong_.insert(blob);
    return;
  }
  for (std::uint64_t left = bytes.size_bytes; left > 0;) {
    throw_if_interrupted();
    Piece& piece = free_piece();
    const ssize_t count = bytes.read_at(bytes.size_bytes - left, piece.buffer);
    check_errno(count, "read", subject);
    if (count == 0) {
      throw Error{Code::Io, fmt::format("'{}' ends {} bytes early", subject, left),
                  "make sure that nothing is changing it, then run the same command again"};
    }
    piece.bytes = {piece.buffer.data(), static_cast<std::size_t>(count)};
    left -= piece.bytes.size();
    piece.last_of.reset();
    if (left == 0) piece.last_of = blob;
    {
      const std::scoped_lock lock{mutex_};
      ++filled_;
    }
    changed_.notify_one();
    sink(piece.bytes);
  }
}

std::set<Blob> BlobChecker::wrong_blobs() {
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [&] { return hashed_ == filled_; });
  return wrong_;
}

BlobChecker::Piece& BlobChecker::free_piece() {
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [&] { return filled_ - hashed_ < ring_.size(); });
  Piece& piece = ring_.at(filled_ % ring_.size());
  piece.buffer.resize(kPieceBytes);
  return piece;
}

void BlobChecker::hash_until(const std::stop_token& stop) {
  auto hasher = std::make_unique<Hasher>();
  std::unique_lock lock{mutex_};
  while (changed_.wait(lock, stop, [&] { return hashed_ < filled_; })) {
    const Piece& piece = ring_.at(hashed_ % ring_.size());
    lock.unlock();
    hasher->add(piece.bytes);
    lock.lock();
    if (piece.last_of) {
      if (hasher->finish() != piece.last_of->digest) wrong_.insert(*piece.last_of);
      hasher = std::make_unique<Hasher>();
    }
    ++hashed_;
    changed_.notify_one();
  }
}

}  // namespace airgap
