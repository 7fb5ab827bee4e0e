#include "agent/store/share_build.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "core/error.hpp"

namespace airgap {
namespace {

fs::path unfinished_share(const fs::path& folder) { return folder.string() + ".build"; }

void make_public_folder(const fs::path& folder) {
  // Through a symlink, the links would land outside the share.
  if (fs::is_symlink(folder)) fs::remove(folder);
  fs::create_directory(folder);
  check_errno(::chmod(folder.c_str(), 0755), "set the mode of", folder.native());
}

void link_blobs(const std::vector<SharedFile>& files, const Store& store, const fs::path& top) {
  make_public_folder(top);
  for (const auto& file : files) {
    fs::path folder = top;
    for (const auto& part : fs::path{file.path}.parent_path()) make_public_folder(folder /= part);
    const fs::path blob = store.path_of(file.blob.digest);
    const fs::path name = top / file.path;
    std::error_code failure;
    if (fs::equivalent(blob, name, failure)) continue;
    fs::remove(name);
    check_errno(::chmod(blob.c_str(), 0644), "set the mode of", blob.native());
    fs::create_hard_link(blob, name, failure);
    if (failure) {
      throw Error{
          Code::InstallFailed,
          fmt::format("cannot link '{}' to the store: {}", name.string(), failure.message()),
          "keep all of store_dir on one file system that has room and hard links"};
    }
  }
  check_errno(::syncfs(open_file(top, O_RDONLY).get()), "flush", top.native());
}

}  // namespace

std::string share_id_of(const std::vector<SharedFile>& files) {
  const auto refuse = [](const std::string& path, const char* why) {
    return Error{Code::BundleDamaged, fmt::format("the bundle's shared file '{}' {}", path, why),
                 "make a new bundle with 'sky-airgap bundle'"};
  };
  std::map<std::string, Digest> by_path;
  for (const auto& file : files) {
    if (std::ranges::any_of(split(file.path, '/'),
                            [](const std::string& part) {
                              return part.empty() || part == "." || part == ".." ||
                                     part.find('\0') != std::string::npos;
                            }) ||
        file.path.empty()) {
      throw refuse(file.path, "has no plain relative path");
    }
    if (by_path.emplace(file.path, file.blob.digest).first->second != file.blob.digest) {
      throw refuse(file.path, "has two contents");
    }
  }
  Hasher hasher;
  for (const auto& [path, digest] : by_path) {
    const auto below = by_path.lower_bound(path + "/");
    if (below != by_path.end() && below->first.starts_with(path + "/")) {
      throw refuse(path, "is also a folder");
    }
    hasher.add(digest.hex() + path + '\0');
  }
  return hasher.finish().short_hex();
}

void build_share(const std::vector<SharedFile>& files, const Store& store, const fs::path& folder) {
  if (fs::exists(folder)) return link_blobs(files, store, folder);
  const fs::path staged = unfinished_share(folder);
  fs::remove_all(staged);
  link_blobs(files, store, staged);
  fs::rename(staged, folder);
  sync_directory(folder.parent_path());
}

void remove_share(const fs::path& folder) {
  fs::remove_all(folder);
  fs::remove_all(unfinished_share(folder));
}

}  // namespace airgap
