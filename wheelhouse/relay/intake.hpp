#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "wheelhouse/relay/receipt.hpp"
#include "wheelhouse/store/store.hpp"

namespace airgap {

enum class BlobState : std::uint8_t { Growing, Checked, Wrong };

// Takes the blobs that a store lacks, in the cargo's order. Each grows in the folder
// `blobs/incoming`, where it outlives an interruption, and enters the store once it is checked and
// on disk. One thread adds; any may read.
class Intake {
 public:
  // Hashes what an earlier run left, and removes what this cargo does not have.
  Intake(const fs::path& store_dir, Cargo cargo);
  Intake(const Intake&) = delete;
  Intake& operator=(const Intake&) = delete;
  ~Intake();

  static fs::path folder_in(const fs::path& store_dir) { return store_dir / "blobs/incoming"; }

  const Cargo& cargo() const { return cargo_; }
  std::vector<CargoPlace> needs() const;
  Receipt receipt() const;
  bool is_complete() const { return receipt().next.index == cargo_.size(); }

  // Appends to the first blob of `needs`, never past its end. A wrong blob starts anew.
  BlobState add(std::string_view bytes);
  void insist_on_checked();
  // Once complete: waits until all is in the store.
  void finish();

  // One copy of a blob. `wait_beyond` tells how much of it there is.
  struct Copy {
    Fd file;
    std::uint64_t size_bytes = 0;
    BlobState state = BlobState::Growing;
  };
  using Patience = std::chrono::milliseconds;
  // Null when the blob has not begun to arrive, or is not checked, in that time.
  std::shared_ptr<const Copy> wait_for(std::size_t index, bool only_checked, Patience patience);
  std::pair<std::uint64_t, BlobState> wait_beyond(const Copy& copy, std::uint64_t offset,
                                                  Patience patience);

 private:
  fs::path incoming_path(std::size_t index) const { return folder_ / cargo_[index].digest.hex(); }
  void claim_folder();
  void take_stock();
  void resume(std::size_t index, std::uint64_t size_bytes);
  void commit_checked();
  void keep_committing(const std::stop_token& stop);

  Store store_;
  fs::path folder_;
  Fd claim_;
  Cargo cargo_;
  std::map<std::size_t, Hasher> hashers_;  // Of the blobs that are begun.

  mutable std::mutex mutex_;
  std::condition_variable_any grown_, never_;
  std::deque<CargoPlace> needs_;
  std::shared_ptr<Copy> growing_;
  std::set<std::size_t> uncommitted_;
  Receipt receipt_;
  std::exception_ptr commit_failure_;
  std::jthread committer_;
};

}  // namespace airgap
