#pragma once

#include "core/process.hpp"

namespace airgap {

struct SandboxMount {
  fs::path source;
  std::string path;
  bool is_writable = false;
};

// Throws Code::ToolMissing unless podman and runc are installed.
void require_sandbox_programs();

// Has podman keep the image that a mirror on loopback serves as `reference`. Returns its id.
std::string pull_sandbox_image(const std::string& reference);

// A podman container that has only loopback and the given mounts. It ends with this object, or with
// this process.
class SandboxContainer {
 public:
  static constexpr const char* kHostName = "sandbox";

  SandboxContainer(const std::string& image, const std::vector<SandboxMount>& mounts);
  SandboxContainer(const SandboxContainer&) = delete;
  SandboxContainer& operator=(const SandboxContainer&) = delete;
  ~SandboxContainer();

  // Runs `argv` as the image's user.
  Command command(const Strings& argv) const;
  // A socket of this process on the container's loopback. `type` is SOCK_STREAM or SOCK_DGRAM.
  Fd listen(int type, std::uint16_t port) const;

 private:
  std::string name_;
  Child podman_;
  std::string pid_;
};

}  // namespace airgap
