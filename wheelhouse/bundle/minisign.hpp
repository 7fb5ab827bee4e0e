#pragma once

#include <sodium.h>

#include <string>

#include "core/text.hpp"

// What checking and making a signature share.
namespace airgap::minisign {

inline constexpr std::string_view kUntrusted = "untrusted comment: ";
inline constexpr std::string_view kTrusted = "trusted comment: ";
inline constexpr std::string_view kEd25519 = "Ed";
inline constexpr std::string_view kOfHash = "ED";  // It signs the message's BLAKE2b-512.
inline constexpr std::size_t kIdBytes = 8;

inline const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}
inline unsigned char* room_in(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

std::string blake2b(std::string_view message, std::size_t size_bytes);
// Empty unless the line is base64 of just that many bytes.
std::string decoded(std::string_view line, std::size_t size_bytes);
// The one line of a key's file that is no comment.
std::string key_line_in(std::string_view text);

}  // namespace airgap::minisign
