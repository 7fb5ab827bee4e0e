#pragma once

#include <optional>

#include "core/files.hpp"

namespace airgap {

// What has arrived of one file. Its lock keeps two runs that share a cache from both writing it.
class Partial {
 public:
  // Absent while someone else has it.
  static std::optional<Partial> claim(const fs::path& path);

  const fs::path& path() const { return path_; }
  std::uint64_t size_bytes() const { return size_bytes_; }

  void append(std::string_view bytes);
  void clear();
  void remove() const;

  // With no hash to check, only the server's ETag or date shows that two parts belong together.
  std::string validator() const { return read_file_if_present(validator_path()).value_or(""); }
  void set_validator(std::string_view validator) const { write_file(validator_path(), validator); }
  void forget_validator() const { fs::remove(validator_path()); }

 private:
  Partial(fs::path path, Fd file, std::uint64_t size_bytes)
      : path_(std::move(path)), file_(std::move(file)), size_bytes_(size_bytes) {}
  fs::path validator_path() const { return path_.native() + ".validator"; }

  fs::path path_;
  Fd file_;
  std::uint64_t size_bytes_;
};

}  // namespace airgap
