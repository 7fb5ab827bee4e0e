#pragma once

#include <array>
#include <condition_variable>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "wheelhouse/store/blob_source.hpp"

namespace airgap {

// Reads blobs one after the other, and hashes those same bytes on a second core meanwhile.
class BlobChecker {
 public:
  BlobChecker();
  BlobChecker(const BlobChecker&) = delete;
  BlobChecker& operator=(const BlobChecker&) = delete;

  // Streams `bytes`, which should be `blob`, to the sink. `subject` names them in errors.
  void pass(const Blob& blob, const OpenBlob& bytes, std::string_view subject,
            const ByteSink& sink);

  // Waits for the last hash.
  std::set<Blob> wrong_blobs();

 private:
  struct Piece {
    std::vector<char> buffer;
    std::string_view bytes;
    std::optional<Blob> last_of;
  };
  Piece& free_piece();
  void hash_until(const std::stop_token& stop);

  std::array<Piece, 8> ring_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::size_t filled_ = 0, hashed_ = 0;  // Counts of pieces.
  std::set<Blob> wrong_;
  std::jthread worker_;
};

}  // namespace airgap
