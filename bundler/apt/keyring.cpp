#include "bundler/apt/keyring.hpp"

#include "core/text.hpp"

namespace airgap {
namespace {

constexpr std::string_view kBegin = "-----BEGIN PGP PUBLIC KEY BLOCK-----";
constexpr std::string_view kEnd = "-----END PGP PUBLIC KEY BLOCK-----";

// The first byte of a public-key packet, in the old form or the new.
bool starts_with_key(std::string_view bytes) {
  return bytes.starts_with('\x98') || bytes.starts_with('\x99') || bytes.starts_with('\xC6');
}

}  // namespace

std::string binary_keys(std::string_view content) {
  if (starts_with_key(content)) return std::string{content};
  std::string keys;
  std::string block;
  for (const auto& raw : lines_of(decode_text(content))) {
    const std::string_view line = trim(raw);
    if (line == kBegin) {
      block.clear();
    } else if (line == kEnd) {
      keys += from_base64(block).value_or("");
    } else if (!line.starts_with('=') && !contains(line, ":")) {  // The checksum, and headers.
      block += line;
    }
  }
  return starts_with_key(keys) ? keys : "";
}

std::string armored_keys(std::string_view binary) {
  constexpr std::size_t kLineLength = 64;
  const std::string digits = to_base64(binary);
  std::string text = std::string{kBegin} + "\n\n";
  for (std::size_t at = 0; at < digits.size(); at += kLineLength) {
    text += digits.substr(at, kLineLength) + "\n";
  }
  return text + std::string{kEnd} + "\n";
}

}  // namespace airgap
