#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace airgap {

using Strings = std::vector<std::string>;

std::string_view trim(std::string_view text, std::string_view characters = " \t\r\n");
std::string lower(std::string_view text);
std::string upper(std::string_view text);
bool contains(std::string_view text, std::string_view part);
bool has(const Strings& list, std::string_view item);
// Whether `word` is among the space-separated `words`.
bool is_listed(std::string_view word, std::string_view words);
void add_once(Strings& list, const std::string& item);
std::string replace_all(std::string text, std::string_view from, std::string_view to);

Strings split(std::string_view text, char separator);  // Keeps empty parts.
Strings words_of(std::string_view text);
Strings lines_of(std::string_view text);  // Without their line feeds.
std::string join(const Strings& parts, std::string_view separator);
std::string last_lines(std::string_view text, std::size_t count);

// Letters, digits and the characters in `others` only, and at least one.
bool is_word(std::string_view text, std::string_view others);

std::optional<std::uint64_t> parse_number(std::string_view digits);
// "512", "700MB" and "4.7 GB" count in thousands; "4GiB" and "4G" in 1024s.
std::optional<std::uint64_t> parse_size(std::string_view text);
std::string to_hex(std::string_view bytes);
std::optional<std::string> from_hex(std::string_view hex);
std::string to_base64(std::string_view bytes);
std::optional<std::string> from_base64(std::string_view text);
bool is_utf8(std::string_view bytes);

// "1.5 GiB"
std::string human_size(std::uint64_t bytes);
// "1 file", "2 files"
std::string count_of(std::size_t count, std::string_view noun);

// The candidate that `word` is most likely a misspelling of.
std::optional<std::string> nearest(std::string_view word, const Strings& candidates);

// A text file as people save it, as UTF-8 with line feeds: drops a byte-order mark, converts UTF-16
// and turns CRLF into LF.
std::string decode_text(std::string_view bytes);

// PEP 503: "My_Pkg.x" gives "my-pkg-x".
std::string normalize_python_name(std::string_view name);

}  // namespace airgap
