#include "bundler/images/root.hpp"

namespace airgap {

ImageRoot::ImageRoot(const OpenBlob& layer, std::string_view subject, Filter wanted) {
  constexpr std::string_view kWhiteout = ".wh.";
  each_member(layer, subject, [&](const TarMember& member) {
    const std::string folder = member.name.substr(0, member.name.rfind('/') + 1);
    const std::string name = member.name.substr(folder.size());
    if (name == ".wh..wh..opq") {
      removed_.push_back(folder);
    } else if (name.starts_with(kWhiteout)) {
      removed_.push_back(folder + name.substr(kWhiteout.size()));
    } else if (const Keep keep = wanted(member.name, member.size_bytes);
               member.kind != TarMember::Kind::Other && keep != Keep::Nothing) {
      File file{.link = member.link};
      if (member.kind == TarMember::Kind::File && keep == Keep::Content) {
        member.read([&](std::string_view bytes) { file.bytes += bytes; });
      } else if (member.kind == TarMember::Kind::HardLink && files_.contains(member.link)) {
        file = files_.at(member.link);
      }
      files_[member.name] = std::move(file);
    }
  });
}

void ImageRoot::lay_over(const ImageRoot& upper) {
  for (const auto& gone : upper.removed_) {
    const std::string below = gone.empty() || gone.ends_with('/') ? gone : gone + "/";
    std::erase_if(files_, [&](const auto& file) {
      return file.first == gone || file.first.starts_with(below);
    });
  }
  for (const auto& [path, file] : upper.files_) files_[path] = file;
}

std::optional<std::string> ImageRoot::locate(const std::string& path) const {
  constexpr int kMostLinks = 8;
  std::string name = (fs::path{"/"} / path).lexically_normal().relative_path();
  for (int links = 0; links < kMostLinks && files_.contains(name); ++links) {
    const File& file = files_.at(name);
    if (file.link.empty()) return name;
    name = file.link;
  }
  return {};
}

std::optional<std::string> ImageRoot::read(const std::string& path) const {
  const auto name = locate(path);
  return name ? std::optional{files_.at(*name).bytes} : std::nullopt;
}

Strings ImageRoot::list(const std::string& folder) const {
  Strings paths;
  for (const auto& [path, file] : files_) {
    if (fs::path{path}.parent_path() == folder) paths.push_back(path);
  }
  return paths;
}

}  // namespace airgap
