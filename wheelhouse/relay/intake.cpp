#include "wheelhouse/relay/intake.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "core/error.hpp"

namespace airgap {
namespace {

// Beyond this many files, one flush of the file system is quicker than one of each.
constexpr std::size_t kMostSingleFlushes = 32;
constexpr std::chrono::seconds kCommitInterval{1};
constexpr const char* kClaimName = "lock";

}  // namespace

Intake::Intake(const fs::path& store_dir, Cargo cargo)
    : store_(store_dir), folder_(folder_in(store_dir)), cargo_(std::move(cargo)) {
  take_stock();
  for (const CargoPlace& need : needs_) {
    receipt_.missing_bytes += cargo_[need.index].size_bytes - need.offset;
  }
  if (needs_.empty()) return;
  committer_ = std::jthread{[this](const std::stop_token& stop) { keep_committing(stop); }};
}

Intake::~Intake() = default;

// Each machine has a lock of its own, but two of them may have mounted one store.
void Intake::claim_folder() {
  fs::create_directories(store_.path_of({}).parent_path());
  fs::create_directories(folder_);
  check_errno(::chmod(folder_.c_str(), 0700), "set the mode of", folder_.native());
  claim_ = open_file(folder_ / kClaimName, O_RDWR | O_CREAT);
  if (::flock(claim_.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
  throw Error{
      Code::Busy,
      "another machine is filling '" + folder_.parent_path().parent_path().string() + "'",
      "give each node a store_dir on a disk of its own, or set up one node first with --limit"};
}

void Intake::take_stock() {
  if (std::ranges::all_of(cargo_, [&](const Blob& blob) { return store_.has(blob); })) return;
  claim_folder();
  std::map<std::string, std::uint64_t> left;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator{folder_, absent}) {
    const bool plain = fs::is_regular_file(entry.symlink_status());
    left[entry.path().filename()] = plain ? entry.file_size() : UINT64_MAX;
  }
  for (std::size_t index = 0; index < cargo_.size(); ++index) {
    const Blob& blob = cargo_[index];
    if (store_.has(blob)) continue;
    if (blob.size_bytes == 0) {
      store_.add_stream([](const ByteSink&) {}, blob.digest);
      continue;
    }
    needs_.push_back({index, 0});
    if (const auto found = left.find(blob.digest.hex());
        found != left.end() && found->second <= blob.size_bytes) {
      resume(index, found->second);
      left.erase(found);
    }
  }
  left.erase(kClaimName);
  for (const auto& [name, size] : left) fs::remove_all(folder_ / name);
}

void Intake::resume(std::size_t index, std::uint64_t size_bytes) {
  const fs::path path = incoming_path(index);
  Hasher& hasher = hashers_[index];
  read_range(open_file(path, O_RDONLY).get(), 0, size_bytes, path.native(),
             [&](std::string_view bytes) { hasher.add(bytes); });
  if (size_bytes < cargo_[index].size_bytes) {
    needs_.back().offset = size_bytes;
    return;
  }
  if (hasher.finish() == cargo_[index].digest) {
    needs_.pop_back();
    uncommitted_.insert(index);
  } else {
    fs::remove(path);
  }
  hashers_.erase(index);
}

std::vector<CargoPlace> Intake::needs() const {
  const std::scoped_lock lock{mutex_};
  return {needs_.begin(), needs_.end()};
}

Receipt Intake::receipt() const {
  const std::scoped_lock lock{mutex_};
  if (commit_failure_) std::rethrow_exception(commit_failure_);
  Receipt receipt = receipt_;
  receipt.next = needs_.empty() ? CargoPlace{cargo_.size(), 0} : needs_.front();
  return receipt;
}

BlobState Intake::add(std::string_view bytes) {
  const CargoPlace next = receipt().next;
  const Blob& blob = cargo_.at(next.index);
  if (bytes.size() > blob.size_bytes - next.offset) throw std::logic_error{"a blob overflowed"};
  const fs::path path = incoming_path(next.index);
  auto copy = growing_;
  if (!copy) copy = std::make_shared<Copy>(Copy{open_file(path, O_RDWR | O_CREAT | O_APPEND)});
  try {
    write_all(copy->file.get(), bytes, path.native());
  } catch (const Error&) {
    fs::remove(path);  // The machine must not be left with a full disk.
    throw;
  }
  Hasher& hasher = hashers_[next.index];
  hasher.add(bytes);

  BlobState state = BlobState::Growing;
  if (next.offset + bytes.size() == blob.size_bytes) {
    state = hasher.finish() == blob.digest ? BlobState::Checked : BlobState::Wrong;
    hashers_.erase(next.index);
    if (state == BlobState::Wrong) fs::remove(path);
  }
  {
    const std::scoped_lock lock{mutex_};
    copy->size_bytes = needs_.front().offset += bytes.size();
    copy->state = state;
    growing_ = state == BlobState::Growing ? copy : nullptr;
    receipt_.received_bytes += bytes.size();
    receipt_.missing_bytes -= bytes.size();
    if (state == BlobState::Wrong) {
      needs_.front().offset = 0;
      receipt_.missing_bytes += blob.size_bytes;
    } else if (state == BlobState::Checked) {
      needs_.pop_front();
      uncommitted_.insert(next.index);
      receipt_.wants_checked = false;
    }
  }
  grown_.notify_all();
  return state;
}

void Intake::insist_on_checked() {
  const std::scoped_lock lock{mutex_};
  receipt_.wants_checked = true;
}

std::shared_ptr<const Intake::Copy> Intake::wait_for(std::size_t index, bool only_checked,
                                                     Patience patience) {
  const auto is_checked = [&] {
    return !std::ranges::binary_search(needs_, index, {}, &CargoPlace::index);
  };
  const auto is_offered = [&] {
    return is_checked() || (!only_checked && growing_ && needs_.front().index == index);
  };
  std::unique_lock lock{mutex_};
  if (!grown_.wait_for(lock, patience, is_offered)) return {};
  if (!is_checked()) return growing_;
  const Blob& blob = cargo_.at(index);
  lock.unlock();
  // A commit moves the file from `incoming` to the store, never back, so try them in this order.
  Fd file{::open(incoming_path(index).c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file) file = open_file(store_.path_of(blob.digest), O_RDONLY);
  return std::make_shared<Copy>(Copy{std::move(file), blob.size_bytes, BlobState::Checked});
}

std::pair<std::uint64_t, BlobState> Intake::wait_beyond(const Copy& copy, std::uint64_t offset,
                                                        Patience patience) {
  std::unique_lock lock{mutex_};
  grown_.wait_for(lock, patience,
                  [&] { return copy.size_bytes > offset || copy.state != BlobState::Growing; });
  return {copy.size_bytes, copy.state};
}

void Intake::commit_checked() {
  std::unique_lock lock{mutex_};
  const std::set<std::size_t> batch = std::exchange(uncommitted_, {});
  const auto growing = growing_;
  lock.unlock();

  if (batch.size() > kMostSingleFlushes) {
    check_errno(::syncfs(open_file(folder_, O_RDONLY).get()), "flush", folder_.native());
  } else {
    for (const std::size_t index : batch) {
      check_errno(::fsync(open_file(incoming_path(index), O_RDONLY).get()), "flush",
                  folder_.native());
    }
    // So that little of a large blob is left to flush at its end.
    if (growing) check_errno(::fdatasync(growing->file.get()), "flush", folder_.native());
  }
  if (batch.empty()) return;
  for (const std::size_t index : batch) {
    fs::rename(incoming_path(index), store_.path_of(cargo_[index].digest));
  }
  sync_directory(store_.path_of({}).parent_path());
}

// Runs on its own thread, so that receiving never waits for a flush.
void Intake::keep_committing(const std::stop_token& stop) try {
  for (;;) {
    std::unique_lock lock{mutex_};
    never_.wait_for(lock, stop, kCommitInterval, [] { return false; });
    if (stop.stop_requested()) return;
    lock.unlock();
    commit_checked();
  }
} catch (const std::exception&) {
  const std::scoped_lock lock{mutex_};
  commit_failure_ = std::current_exception();
}

void Intake::finish() {
  committer_ = {};
  if (!is_complete()) throw std::logic_error{"the copy was ended before it was complete"};
  commit_checked();
  if (claim_) ::unlink((folder_ / kClaimName).c_str());
  claim_.close();
  ::rmdir(folder_.c_str());
}

}  // namespace airgap
