#include "core/digest.hpp"

// The EVP interface would have the static agent read a blade's openssl.cnf and load its providers.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <fcntl.h>
#include <openssl/sha.h>
#include <sys/stat.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/fd.hpp"
#include "core/text.hpp"

namespace airgap {

std::optional<Digest> Digest::parse(std::string_view hex) {
  Digest digest;
  const auto bytes = from_hex(hex);
  if (!bytes || bytes->size() != digest.bytes_.size()) return {};
  std::ranges::copy(*bytes, digest.bytes_.begin());
  return digest;
}

Digest Digest::of(std::string_view bytes) {
  Hasher hasher;
  hasher.add(bytes);
  return hasher.finish();
}

Digest Digest::of_file(const fs::path& path) {
  const Fd fd = open_file(path, O_RDONLY);
  Hasher hasher;
  // Use fstat: under qemu-user, open() of /proc/self/exe gives the guest, but stat() gives qemu.
  struct stat status{};
  check_errno(::fstat(fd.get(), &status), "examine", path.native());
  read_range(fd.get(), 0, static_cast<std::uint64_t>(status.st_size), path.native(),
             [&](std::string_view bytes) { hasher.add(bytes); });
  return hasher.finish();
}

std::string Digest::hex() const {
  return to_hex({reinterpret_cast<const char*>(bytes_.data()), bytes_.size()});
}

Hasher::Hasher() : state_(std::make_unique<SHA256_CTX>()) { SHA256_Init(state_.get()); }
Hasher::~Hasher() = default;

void Hasher::add(std::string_view bytes) {
  SHA256_Update(state_.get(), bytes.data(), bytes.size());
}

Digest Hasher::finish() {
  Digest digest;
  SHA256_Final(digest.bytes_.data(), state_.get());
  return digest;
}

}  // namespace airgap
