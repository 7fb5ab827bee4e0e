#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct SHA256state_st;

namespace airgap {

// A SHA-256. Its text is always 64 hex digits, so it is safe as a file name.
class Digest {
 public:
  static std::optional<Digest> parse(std::string_view hex);
  static Digest of(std::string_view bytes);
  static Digest of_file(const std::filesystem::path& path);

  std::string hex() const;
  std::string short_hex() const { return hex().substr(0, 12); }
  auto operator<=>(const Digest&) const = default;

 private:
  friend class Hasher;
  std::array<unsigned char, 32> bytes_{};
};

class Hasher {
 public:
  Hasher();
  ~Hasher();
  Hasher(const Hasher&) = delete;
  Hasher& operator=(const Hasher&) = delete;

  void add(std::string_view bytes);
  Digest finish();

 private:
  std::unique_ptr<SHA256state_st> state_;
};

// Content, named by its hash.
struct Blob {
  Digest digest;
  std::uint64_t size_bytes = 0;
  auto operator<=>(const Blob&) const = default;
};

}  // namespace airgap
