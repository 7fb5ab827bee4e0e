#include "tests/support/snapshot.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "core/error.hpp"
#include "core/files.hpp"

namespace airgap::test {

std::map<std::string, std::string> snapshot_of(const fs::path& root) {
  std::map<std::string, std::string> paths;
  for (const auto& entry : fs::recursive_directory_iterator{root}) {
    const std::string name = entry.path().lexically_relative(root);
    if (name.starts_with("var/lib/sky-airgap")) continue;
    struct stat status{};
    ::lstat(entry.path().c_str(), &status);
    std::string& text = paths[name];
    for (const unsigned number : {status.st_mode, status.st_uid, status.st_gid}) {
      text += std::to_string(number) + " ";
    }
    if (S_ISLNK(status.st_mode)) text += fs::read_symlink(entry.path());
    if (S_ISREG(status.st_mode)) text += read_file(entry.path());
  }
  return paths;
}

void make_system(const fs::path& root) {
  fs::create_directories(root / "var/lib");
  write_file(root / "etc/hosts",
             "127.0.0.1 localhost\n# caf\xE9, in Latin-1, with no final newline");
  write_file(root / "etc/resolv.conf", "search corp.example\nnameserver 192.0.2.53\n");
  write_file(root / "srv/environment", "LANG=C\n");
  fs::permissions(root / "srv/environment", fs::perms{0640});
  if (::geteuid() == 0) check_errno(::chown((root / "srv/environment").c_str(), 7, 9), "chown", "");
  fs::create_symlink("/srv/environment", root / "etc/environment");
  write_file(root / "lib/systemd/systemd-timesyncd", "");
}

}  // namespace airgap::test
