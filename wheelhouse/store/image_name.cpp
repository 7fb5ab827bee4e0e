#include "wheelhouse/store/image_name.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace airgap {
namespace {

constexpr std::string_view kAlgorithm = "sha256:";
constexpr const char* kDefaultRegistry = "docker.io";
constexpr std::size_t kMaxTagLength = 128;
constexpr std::size_t kMaxNameLength = 255;

bool is_component(const std::string& text) {
  return is_word(text, "-_.") && trim(text, "-_.") == text && lower(text) == text &&
         !contains(text, "..");
}

bool is_registry(const std::string& text) {
  const Strings parts = split(text, ':');
  return is_component(lower(parts[0])) &&
         (parts.size() == 1 || (parts.size() == 2 && parse_number(parts[1])));
}

}  // namespace

std::optional<ImageName> ImageName::parse(std::string_view text) {
  ImageName name{.registry = kDefaultRegistry};
  if (const std::size_t at = text.find('@'); at != std::string_view::npos) {
    name.digest = parse_oci_digest(text.substr(at + 1));
    if (!name.digest) return {};
    text = text.substr(0, at);
  }
  if (const std::size_t colon = text.rfind(':');
      colon != std::string_view::npos && !contains(text.substr(colon), "/")) {
    name.tag = text.substr(colon + 1);
    text = text.substr(0, colon);
    if (!is_word(name.tag, "-_.") || !is_word(name.tag.substr(0, 1), "_") ||
        name.tag.size() > kMaxTagLength) {
      return {};
    }
  }
  if (text.empty() || text.size() > kMaxNameLength) return {};
  Strings parts = split(text, '/');
  if (parts.size() > 1 &&
      (parts[0].find_first_of(".:") != std::string::npos || parts[0] == "localhost")) {
    if (!is_registry(parts[0])) return {};
    if (parts[0] != std::string{"index."} + kDefaultRegistry) name.registry = parts[0];
    parts.erase(parts.begin());
  }
  if (!std::ranges::all_of(parts, is_component)) return {};
  if (name.registry == kDefaultRegistry && parts.size() == 1)
    parts.insert(parts.begin(), "library");
  name.repository = join(parts, "/");
  return name;
}

ImageName ImageName::or_latest() const {
  ImageName name = *this;
  if (tag.empty() && !digest) name.tag = "latest";
  return name;
}

std::string ImageName::text() const {
  return place() + (tag.empty() ? "" : ":" + tag) + (digest ? "@" + oci_digest(*digest) : "");
}

std::string oci_digest(const Digest& digest) { return std::string{kAlgorithm} + digest.hex(); }

std::optional<Digest> parse_oci_digest(std::string_view text) {
  if (!text.starts_with(kAlgorithm)) return {};
  return Digest::parse(text.substr(kAlgorithm.size()));
}

}  // namespace airgap
