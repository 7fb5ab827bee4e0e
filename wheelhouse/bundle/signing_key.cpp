#include <fmt/format.h>

#include "core/error.hpp"
#include "wheelhouse/bundle/minisign.hpp"
#include "wheelhouse/bundle/signature.hpp"

namespace airgap {
namespace {

// A key's file has three algorithm names, scrypt's salt and two limits, and then the sealed part:
// the id, the key, and a checksum of those.
constexpr std::size_t kSaltAt = 6, kLimitsAt = 38, kSealedAt = 54, kSealedBytes = 104;
constexpr std::size_t kKeyChecksumBytes = 32;
constexpr std::uint64_t kScryptOperations = crypto_pwhash_scryptsalsa208sha256_OPSLIMIT_SENSITIVE;
constexpr std::uint64_t kScryptMemoryBytes = crypto_pwhash_scryptsalsa208sha256_MEMLIMIT_SENSITIVE;

void start_sodium() {
  if (sodium_init() < 0) throw std::runtime_error{"libsodium does not start"};
}

std::string random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  randombytes_buf(bytes.data(), count);
  return bytes;
}

std::string little_endian(std::uint64_t number) {
  std::string bytes;
  for (int shift = 0; shift < 64; shift += 8) bytes += static_cast<char>(number >> shift);
  return bytes;
}

std::uint64_t little_endian_at(std::string_view bytes, std::size_t at) {
  std::uint64_t number = 0;
  for (std::size_t i = 8; i-- > 0;)
    number = number << 8 | static_cast<unsigned char>(bytes[at + i]);
  return number;
}

// Encrypts or decrypts; XOR with the key stream does both.
void toggle_seal(std::string& raw, const std::string& passphrase) {
  std::string stream(kSealedBytes, '\0');
  const std::uint64_t operations = little_endian_at(raw, kLimitsAt);
  const std::uint64_t memory_bytes = little_endian_at(raw, kLimitsAt + 8);
  if (operations > 4 * kScryptOperations || memory_bytes > 4 * kScryptMemoryBytes ||
      crypto_pwhash_scryptsalsa208sha256(
          minisign::room_in(stream), stream.size(), passphrase.data(), passphrase.size(),
          minisign::bytes_of(raw) + kSaltAt, operations, memory_bytes) != 0) {
    throw Error{Code::Config,
                fmt::format("the key's passphrase needs {} of memory", human_size(memory_bytes)),
                "free that much, or use a key with no passphrase"};
  }
  for (std::size_t i = 0; i < kSealedBytes; ++i) {
    raw[kSealedAt + i] = static_cast<char>(raw[kSealedAt + i] ^ stream[i]);
  }
}

}  // namespace

SigningKey SigningKey::generate() {
  start_sodium();
  SigningKey key;
  key.id_ = random_bytes(minisign::kIdBytes);
  key.secret_.resize(crypto_sign_SECRETKEYBYTES);
  std::string unused(crypto_sign_PUBLICKEYBYTES, '\0');
  crypto_sign_keypair(minisign::room_in(unused), minisign::room_in(key.secret_));
  return key;
}

SigningKey SigningKey::parse(std::string_view text, std::string_view what,
                             const std::function<std::string()>& passphrase) {
  using namespace minisign;
  start_sodium();
  std::string raw = decoded(key_line_in(text), kSealedAt + kSealedBytes);
  const bool sealed = raw.starts_with("EdScB2");
  if (!sealed && !raw.starts_with(std::string_view{"Ed\0\0B2", kSaltAt})) {
    throw Error{Code::Config, fmt::format("{} is not a minisign secret key", what),
                "name the .key file that 'sky-airgap keygen' or 'minisign -G' wrote"};
  }
  if (sealed) toggle_seal(raw, passphrase());

  // minisign leaves an unencrypted key's checksum empty, so check the key against its own seed.
  SigningKey key;
  key.id_ = raw.substr(kSealedAt, kIdBytes);
  key.secret_.resize(crypto_sign_SECRETKEYBYTES);
  std::string unused(crypto_sign_PUBLICKEYBYTES, '\0');
  crypto_sign_seed_keypair(room_in(unused), room_in(key.secret_),
                           bytes_of(raw) + kSealedAt + kIdBytes);
  if (key.secret_ == raw.substr(kSealedAt + kIdBytes, crypto_sign_SECRETKEYBYTES)) return key;
  throw Error{Code::Config,
              sealed ? fmt::format("the passphrase of {} is wrong", what)
                     : fmt::format("{} is damaged", what),
              sealed ? "run the same command with the right one" : "restore it from your copy"};
}

std::string SigningKey::serialize(const std::string& passphrase) const {
  using namespace minisign;
  const bool sealed = !passphrase.empty();
  std::string raw = sealed
                        ? "EdScB2" + random_bytes(kLimitsAt - kSaltAt) +
                              little_endian(kScryptOperations) + little_endian(kScryptMemoryBytes)
                        : std::string{"Ed\0\0B2", kSaltAt};
  raw.resize(kSealedAt);
  raw += id_ + secret_ + blake2b(std::string{kEd25519} + id_ + secret_, kKeyChecksumBytes);
  if (sealed) toggle_seal(raw, passphrase);
  return fmt::format("{}minisign {}secret key\n{}\n", kUntrusted, sealed ? "encrypted " : "",
                     to_base64(raw));
}

PublicKey SigningKey::public_key() const { return {id_, secret_.substr(crypto_sign_SEEDBYTES)}; }

std::string SigningKey::sign(std::string_view message, const std::string& trusted_comment) const {
  using namespace minisign;
  const auto mark_of = [&](std::string_view text) {
    std::string mark(crypto_sign_BYTES, '\0');
    crypto_sign_detached(room_in(mark), nullptr, bytes_of(text), text.size(), bytes_of(secret_));
    return mark;
  };
  const std::string mark = mark_of(blake2b(message, crypto_generichash_BYTES_MAX));
  return fmt::format("{}signature from sky-airgap\n{}\n{}{}\n{}\n", kUntrusted,
                     to_base64(std::string{kOfHash} + id_ + mark), kTrusted, trusted_comment,
                     to_base64(mark_of(mark + trusted_comment)));
}

}  // namespace airgap
