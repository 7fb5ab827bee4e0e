#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

namespace airgap {

// Keys and signatures in minisign's format. `what` says in errors where the key came from.

struct PublicKey {
  std::string id, bytes;

  // A .pub file's text, or its second line alone. Throws Code::Config.
  static PublicKey parse(std::string_view text, std::string_view what);
  std::string serialize() const;
  std::string line() const;
  std::string id_text() const;  // As minisign prints it.
};
void to_json(nlohmann::json& json, const PublicKey& key);
void from_json(const nlohmann::json& json, PublicKey& key);
using PublicKeys = std::vector<PublicKey>;

class SigningKey {
 public:
  static SigningKey generate();
  // `passphrase` is called only for a key that has one. Throws Code::Config.
  static SigningKey parse(std::string_view text, std::string_view what,
                          const std::function<std::string()>& passphrase);
  std::string serialize(const std::string& passphrase) const;  // Unencrypted if it is empty.

  PublicKey public_key() const;
  // The text of a .minisig file. Equal input gives equal bytes.
  std::string sign(std::string_view message, const std::string& trusted_comment) const;

 private:
  std::string id_, secret_;
};

// The key that a signature claims, unchecked. Absent when the text is no signature.
std::optional<std::string> signer_id_of(std::string_view signature);

// Throws Code::Untrusted unless one of `trusted` signed `message`.
void require_signed(std::string_view message, std::string_view signature, const PublicKeys& trusted,
                    std::string_view what);

}  // namespace airgap
