#include "cli/commands/kubeconfig.hpp"

#include "core/files.hpp"

namespace airgap {
namespace {

bool is_our_link(const fs::path& path) {
  std::error_code not_a_symlink;
  return fs::read_symlink(path, not_a_symlink) == kKubeconfigName;
}

}  // namespace

bool install_kubeconfig(const fs::path& folder, const std::string& text) {
  fs::create_directories(folder);
  // kubectl adds the user's contexts to this file, so keep the file if it is for this cluster.
  const fs::path ours = folder / kKubeconfigName;
  const std::size_t mark = text.find("certificate-authority-data:");
  const std::string authority =
      mark == std::string::npos ? text : text.substr(mark, text.find('\n', mark) - mark);
  const auto earlier = read_file_if_present(ours);
  if (!earlier || earlier->find(authority) == std::string::npos) {
    if (earlier) fs::rename(ours, ours.string() + ".old");
    write_atomically(ours, text, 0600);
  }
  if (!fs::exists(fs::symlink_status(folder / "config")))
    fs::create_symlink(kKubeconfigName, folder / "config");
  return is_our_link(folder / "config");
}

void remove_kubeconfig(const fs::path& folder) {
  const fs::path ours = folder / kKubeconfigName;
  if (is_our_link(folder / "config")) fs::remove(folder / "config");
  if (fs::exists(ours)) fs::rename(ours, ours.string() + ".old");
}

}  // namespace airgap
