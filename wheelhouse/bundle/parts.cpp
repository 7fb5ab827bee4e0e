#include "wheelhouse/bundle/parts.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include "core/files.hpp"
#include "core/json.hpp"

namespace airgap {
namespace {

constexpr int kPartListFormat = 1;
constexpr std::string_view kPartListStart = R"({"format":)";
constexpr std::uintmax_t kMaxPartListBytes = 1UL << 20;

std::string fault_of_part(const fs::path& path, const PartList::Part& part) {
  if (!fs::is_regular_file(path)) return "is missing";
  const OpenBlob found = OpenBlob::of_file(path);
  if (found.size_bytes != part.blob.size_bytes)
    return fmt::format("has {} bytes, not {}", found.size_bytes, part.blob.size_bytes);
  return digest_of_ends(found) == part.ends ? "" : "is damaged, or is another bundle's part";
}

}  // namespace

fs::path part_path(const fs::path& bundle, std::size_t index) {
  return fmt::format("{}.{:03}", bundle.string(), index + 1);
}

fs::path bundle_of_part(const fs::path& path) {
  const std::string ending = path.extension();
  if (ending.size() != 4 || !parse_number(ending.substr(1))) return path;
  return fs::path{path}.replace_extension();
}

Digest digest_of_ends(const OpenBlob& part) {
  const std::uint64_t count = std::min<std::uint64_t>(part.size_bytes, 4096);
  return Digest::of(part.slice(0, count).text() +
                    part.slice(part.size_bytes - count, count).text());
}

std::optional<PartList> PartList::read(const fs::path& bundle) try {
  if (!fs::is_regular_file(bundle) || fs::file_size(bundle) > kMaxPartListBytes) return {};
  const std::string text = read_file(bundle);
  if (!text.starts_with(kPartListStart) || !contains(text, R"("parts":)")) return {};
  const Json json = Json::parse(text);
  require_format(json, kPartListFormat, fmt::format("'{}'", bundle.string()));
  PartList list;
  for (const Json& part : json.at("parts")) {
    list.parts.push_back({part.get<Blob>(), part.at("ends").get<Digest>()});
  }
  if (list.parts.empty() || list.parts.size() > kMostParts) return {};
  return list;
} catch (const Json::exception& error) {
  throw Error{Code::BundleDamaged,
              fmt::format("the list of parts '{}' is damaged: {}", bundle.string(), error.what()),
              "copy it again, or join the parts in order with cat, which gives the whole bundle"};
}

std::string PartList::serialize() const {
  Json list = Json::array();
  for (const Part& part : parts) {
    list.push_back(part.blob);
    list.back()["ends"] = part.ends;
  }
  return dump({{"format", kPartListFormat}, {"parts", list}}) + "\n";
}

OpenBlob PartList::open(const fs::path& bundle) const {
  auto files = std::make_shared<std::vector<FilePart>>();
  std::uint64_t size_bytes = 0;
  Strings faults;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    const fs::path path = part_path(bundle, index);
    if (const std::string fault = fault_of_part(path, parts[index]); !fault.empty()) {
      faults.push_back(path.filename().string() + " " + fault);
      continue;
    }
    files->push_back({open_file(path, O_RDONLY), size_bytes});
    size_bytes += parts[index].blob.size_bytes;
  }
  if (faults.empty()) return {.size_bytes = size_bytes, .parts = files};
  throw Error{Code::BundleDamaged,
              fmt::format("'{}' has {}, of which:\n  {}", bundle.string(),
                          count_of(parts.size(), "part"), join(faults, "\n  ")),
              "copy those parts again, or link to them, beside that file"};
}

Strings PartList::damaged_in(const fs::path& bundle) const {
  Strings names;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    const fs::path path = part_path(bundle, index);
    if (Digest::of_file(path) != parts[index].blob.digest) names.push_back(path.filename());
  }
  return names;
}

}  // namespace airgap
