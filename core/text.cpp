#include "core/text.hpp"

#include <fmt/format.h>
#include <sodium/utils.h>

#include <algorithm>
#include <boost/endian/arithmetic.hpp>
#include <boost/locale/encoding_utf.hpp>
#include <cctype>
#include <charconv>
#include <cmath>
#include <numeric>

namespace airgap {
namespace {

std::size_t edit_distance(std::string_view left, std::string_view right) {
  std::vector<std::size_t> row(right.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : left) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == right[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

// iconv would load a module at run time, which a static program cannot.
template <typename Unit>
std::string from_utf16(std::string_view bytes) {
  const auto* units = reinterpret_cast<const Unit*>(bytes.data());
  return boost::locale::conv::utf_to_utf<char>(std::u16string(units, units + bytes.size() / 2));
}

}  // namespace

std::string_view trim(std::string_view text, std::string_view characters) {
  const std::size_t first = text.find_first_not_of(characters);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(characters) - first + 1);
}

std::string lower(std::string_view text) {
  std::string result{text};
  for (char& c : result) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return result;
}

std::string upper(std::string_view text) {
  std::string result{text};
  for (char& c : result) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return result;
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool is_listed(std::string_view word, std::string_view words) {
  while (!words.empty()) {
    const std::size_t end = std::min(words.find(' '), words.size());
    if (words.substr(0, end) == word) return true;
    words.remove_prefix(std::min(end + 1, words.size()));
  }
  return false;
}

bool has(const Strings& list, std::string_view item) {
  return std::ranges::find(list, item) != list.end();
}

void add_once(Strings& list, const std::string& item) {
  if (!has(list, item)) list.push_back(item);
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  std::string result;
  std::size_t done = 0;
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, done)) {
    result.append(text, done, at - done).append(to);
    done = at + from.size();
  }
  if (done == 0) return text;
  return result.append(text, done);
}

Strings split(std::string_view text, char separator) {
  Strings parts;
  for (;;) {
    const std::size_t end = text.find(separator);
    parts.emplace_back(text.substr(0, end));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

Strings words_of(std::string_view text) {
  Strings words;
  while (!(text = trim(text)).empty()) {
    words.emplace_back(text.substr(0, text.find_first_of(" \t\r\n")));
    text.remove_prefix(words.back().size());
  }
  return words;
}

Strings lines_of(std::string_view text) {
  Strings lines = split(text, '\n');
  if (lines.back().empty()) lines.pop_back();
  return lines;
}

std::string join(const Strings& parts, std::string_view separator) {
  std::string text;
  for (const auto& part : parts) {
    if (&part != parts.data()) text += separator;
    text += part;
  }
  return text;
}

std::string last_lines(std::string_view text, std::size_t count) {
  Strings lines = lines_of(trim(text));
  lines.erase(lines.begin(), lines.end() - static_cast<long>(std::min(count, lines.size())));
  return join(lines, "\n");
}

bool is_word(std::string_view text, std::string_view others) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || contains(others, {&c, 1});
  });
}

std::optional<std::uint64_t> parse_number(std::string_view digits) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc{} || end != digits.end()) return {};
  return number;
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  const std::size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  const Strings digits = split(text.substr(0, end), '.');
  if (digits.size() > 2 || !parse_number(digits.front()) || !parse_number(digits.back())) return {};
  const std::string unit = lower(trim(text.substr(end)));
  double size = std::strtod(join(digits, ".").c_str(), nullptr);
  if (!unit.empty() && unit != "b") {
    const std::size_t power = std::string_view{"kmgt"}.find(unit[0]);
    if (power == std::string_view::npos || !has({"", "b", "ib"}, unit.substr(1))) return {};
    for (std::size_t step = 0; step <= power; ++step) size *= unit.substr(1) == "b" ? 1000 : 1024;
  }
  if (size > 1e18) return {};
  return static_cast<std::uint64_t>(std::round(size));
}

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  hex.reserve(2 * bytes.size());
  for (const char byte : bytes) {
    hex += kDigits[static_cast<unsigned char>(byte) >> 4];
    hex += kDigits[byte & 15];
  }
  return hex;
}

std::optional<std::string> from_hex(std::string_view hex) {
  if (hex.size() % 2 != 0) return {};
  std::string bytes;
  for (const char* at = hex.begin(); at != hex.end(); at += 2) {
    unsigned char byte = 0;
    if (std::from_chars(at, at + 2, byte, 16).ptr != at + 2) return {};
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

std::string to_base64(std::string_view bytes) {
  std::string text(sodium_base64_ENCODED_LEN(bytes.size(), sodium_base64_VARIANT_ORIGINAL), '\0');
  sodium_bin2base64(text.data(), text.size(), reinterpret_cast<const unsigned char*>(bytes.data()),
                    bytes.size(), sodium_base64_VARIANT_ORIGINAL);
  text.pop_back();
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  text = trim(text, "= \t");
  std::string bytes(text.size(), '\0');
  std::size_t count = 0;
  if (sodium_base642bin(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size(), text.data(),
                        text.size(), " \t", &count, nullptr,
                        sodium_base64_VARIANT_ORIGINAL_NO_PADDING) != 0)
    return {};
  bytes.resize(count);
  return bytes;
}

// The conversion drops invalid sequences, so only valid UTF-8 comes back unchanged.
bool is_utf8(std::string_view bytes) {
  return boost::locale::conv::utf_to_utf<char>(std::string{bytes}) == bytes;
}

std::string human_size(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  auto size = static_cast<double>(bytes) / 1024;
  for (const char* unit : {"KiB", "MiB", "GiB"}) {
    if (size < 1024) return fmt::format("{:.1f} {}", size, unit);
    size /= 1024;
  }
  return fmt::format("{:.1f} TiB", size);
}

std::string count_of(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::optional<std::string> nearest(std::string_view word, const Strings& candidates) {
  std::optional<std::string> best;
  std::size_t best_distance = std::max<std::size_t>(2, word.size() / 3) + 1;
  for (const auto& candidate : candidates) {
    const std::size_t distance = edit_distance(lower(word), candidate);
    if (distance < best_distance) std::tie(best, best_distance) = std::pair{candidate, distance};
  }
  return best;
}

std::string decode_text(std::string_view bytes) {
  std::string text;
  if (bytes.starts_with("\xFF\xFE")) {
    text = from_utf16<boost::endian::little_uint16_t>(bytes.substr(2));
  } else if (bytes.starts_with("\xFE\xFF")) {
    text = from_utf16<boost::endian::big_uint16_t>(bytes.substr(2));
  } else {
    text = bytes.substr(bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  }
  return replace_all(replace_all(std::move(text), "\r\n", "\n"), "\r", "\n");
}

std::string normalize_python_name(std::string_view name) {
  std::string normal;
  for (const char c : lower(name)) {
    const bool separator = c == '-' || c == '_' || c == '.';
    if (!separator) {
      normal += c;
    } else if (!normal.ends_with('-')) {
      normal += '-';
    }
  }
  return normal;
}

}  // namespace airgap
