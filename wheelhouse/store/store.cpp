#include "wheelhouse/store/store.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/error.hpp"

namespace airgap {

bool Store::has(const Blob& blob) const {
  std::error_code absent;
  return fs::file_size(path_of(blob.digest), absent) == blob.size_bytes && !absent;
}

std::optional<OpenBlob> Store::open(const Digest& digest) const {
  const fs::path path = path_of(digest);
  Fd file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file && errno == ENOENT) return {};
  check_errno(file.get(), "open", path.native());
  struct stat status{};
  check_errno(::fstat(file.get(), &status), "examine", path.native());
  return OpenBlob{std::make_shared<Fd>(std::move(file)), 0,
                  static_cast<std::uint64_t>(status.st_size)};
}

Blob Store::add_stream(const std::function<void(const ByteSink&)>& produce,
                       const std::optional<Digest>& expected) {
  fs::create_directories(blobs_);
  TempFile staged{blobs_};
  Hasher hasher;
  Blob blob;
  produce([&](std::string_view bytes) {
    hasher.add(bytes);
    write_all(staged.fd(), bytes, blobs_.native());
    blob.size_bytes += bytes.size();
  });
  blob.digest = hasher.finish();
  if (expected && blob.digest != *expected) {
    throw Error{Code::HashMismatch,
                fmt::format("expected SHA-256 {}, but the bytes have {}", expected->hex(),
                            blob.digest.hex()),
                "check the bundle with 'sky-airgap verify', and copy or make it again"};
  }
  staged.publish(path_of(blob.digest));
  return blob;
}

Blob Store::add_bytes(std::string_view bytes) {
  const Blob blob{Digest::of(bytes), bytes.size()};
  if (has(blob) && Digest::of_file(path_of(blob.digest)) == blob.digest) return blob;
  return add_stream([&](const ByteSink& sink) { sink(bytes); });
}

Blob Store::add_file(const fs::path& path) {
  const Fd file = open_file(path, O_RDONLY);
  return add_stream([&](const ByteSink& sink) {
    read_range(file.get(), 0, fs::file_size(path), path.native(), sink);
  });
}

void Store::adopt(const fs::path& path, const Digest& digest) {
  move_in(path, digest);
  flush_names();
}

void Store::move_in(const fs::path& path, const Digest& digest) {
  fs::create_directories(blobs_);
  check_errno(::fsync(open_file(path, O_RDONLY).get()), "flush", path.native());
  fs::rename(path, path_of(digest));
}

void Store::remove_partial_files() {
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator{blobs_, absent}) {
    if (entry.path().native().ends_with('~')) fs::remove(entry.path());
  }
}

}  // namespace airgap
