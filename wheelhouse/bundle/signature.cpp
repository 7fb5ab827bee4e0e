#include "wheelhouse/bundle/signature.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/json.hpp"
#include "wheelhouse/bundle/minisign.hpp"

namespace airgap {
namespace minisign {

std::string blake2b(std::string_view message, std::size_t size_bytes) {
  std::string hash(size_bytes, '\0');
  crypto_generichash(room_in(hash), hash.size(), bytes_of(message), message.size(), nullptr, 0);
  return hash;
}

std::string decoded(std::string_view line, std::size_t size_bytes) {
  std::string bytes = from_base64(line).value_or("");
  return bytes.size() == size_bytes ? bytes : "";
}

std::string key_line_in(std::string_view text) {
  Strings lines = lines_of(decode_text(text));
  std::erase_if(
      lines, [](const auto& line) { return trim(line).empty() || line.starts_with(kUntrusted); });
  return lines.size() == 1 ? lines[0] : "";
}

}  // namespace minisign

namespace {

struct ParsedSignature {
  std::string algorithm, key_id, of_message, comment, of_comment;
};

std::optional<ParsedSignature> parse_signature(std::string_view text) {
  using namespace minisign;
  const Strings lines = lines_of(decode_text(text));
  if (lines.size() < 4 || !lines[2].starts_with(kTrusted)) return {};
  const std::string first = decoded(lines[1], 2 + kIdBytes + crypto_sign_BYTES);
  const std::string second = decoded(lines[3], crypto_sign_BYTES);
  if (second.empty() || (!first.starts_with(kEd25519) && !first.starts_with(kOfHash))) return {};
  return ParsedSignature{first.substr(0, 2), first.substr(2, kIdBytes), first.substr(2 + kIdBytes),
                         lines[2].substr(kTrusted.size()), second};
}

bool has_signed(const PublicKey& key, const ParsedSignature& signature, std::string_view message) {
  using namespace minisign;
  const auto holds = [&](std::string_view mark, std::string_view text) {
    return crypto_sign_verify_detached(bytes_of(mark), bytes_of(text), text.size(),
                                       bytes_of(key.bytes)) == 0;
  };
  const std::string hash = blake2b(message, crypto_generichash_BYTES_MAX);
  return holds(signature.of_message, signature.algorithm == kOfHash ? hash : message) &&
         holds(signature.of_comment, signature.of_message + signature.comment);
}

}  // namespace

PublicKey PublicKey::parse(std::string_view text, std::string_view what) {
  using namespace minisign;
  const std::string raw = decoded(key_line_in(text), 2 + kIdBytes + crypto_sign_PUBLICKEYBYTES);
  if (!raw.starts_with(kEd25519)) {
    throw Error{Code::Config, fmt::format("{} is not a minisign public key", what),
                "name the .pub file that 'sky-airgap keygen' or 'minisign -G' wrote"};
  }
  return {raw.substr(2, kIdBytes), raw.substr(2 + kIdBytes)};
}

std::string PublicKey::line() const {
  return to_base64(std::string{minisign::kEd25519} + id + bytes);
}

std::string PublicKey::serialize() const {
  return fmt::format("{}minisign public key {}\n{}\n", minisign::kUntrusted, id_text(), line());
}

std::string PublicKey::id_text() const {
  return upper(to_hex(std::string{id.rbegin(), id.rend()}));
}

void to_json(Json& json, const PublicKey& key) { json = key.line(); }

void from_json(const Json& json, PublicKey& key) {
  key = PublicKey::parse(json.get<std::string>(), "a trusted key");
}

std::optional<std::string> signer_id_of(std::string_view signature) {
  const auto parsed = parse_signature(signature);
  if (!parsed) return {};
  return PublicKey{parsed->key_id}.id_text();
}

void require_signed(std::string_view message, std::string_view signature, const PublicKeys& trusted,
                    std::string_view what) {
  const auto refuse = [&](std::string_view why, const char* remedy) {
    return Error{Code::Untrusted, fmt::format("{} {}", what, why), remedy};
  };
  constexpr const char* kGetItAgain = "do not use it; get the bundle again from whoever signed it";
  if (signature.empty()) {
    throw refuse("is not signed, and 'trust' asks for a signature",
                 "make it with 'sky-airgap bundle --locked --sign KEY'");
  }
  const auto parsed = parse_signature(signature);
  if (!parsed) throw refuse("has a signature that is damaged", kGetItAgain);
  const auto key = std::ranges::find(trusted, parsed->key_id, &PublicKey::id);
  if (key == trusted.end()) {
    throw refuse(fmt::format("names the key {}, which is not in 'trust'",
                             PublicKey{parsed->key_id}.id_text()),
                 "have it signed with a trusted key, or add that key's .pub file to 'trust'");
  }
  if (!has_signed(*key, *parsed, message))
    throw refuse("was changed after it was signed", kGetItAgain);
}

}  // namespace airgap
