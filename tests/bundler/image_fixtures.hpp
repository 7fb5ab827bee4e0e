#pragma once

#include "tests/bundler/fixtures.hpp"

namespace airgap::test {

// Builds images in an OCI layout. Each function returns a descriptor, as JSON.
class Layout {
 public:
  enum class Format : std::uint8_t { Oci, Docker };
  explicit Layout(fs::path folder, Format format = Format::Oci);

  const fs::path& folder() const { return folder_; }
  // `platform` is "OS/ARCHITECTURE[/VARIANT]".
  std::string image(const std::vector<Members>& layers, const std::string& platform = "linux/amd64",
                    const std::string& user = "");
  std::string index(const Strings& images);
  // Lists the descriptor in index.json, in place of any other of that name.
  void name(const std::string& label, const std::string& descriptor);

 private:
  std::string add(const std::string& media_type, const std::string& bytes) const;

  fs::path folder_;
  Format format_;
  std::map<std::string, std::string> names_;
};

// "sha256:HEX"
std::string digest_in(const std::string& descriptor);

// A real docker-registry on loopback, which the project's registries.conf gives for `host`.
// Skips the test where docker-registry or skopeo is missing.
class Registry {
 public:
  static constexpr const char* kLogin = "sky:open-sesame";
  enum class Login : std::uint8_t { None, Required };
  Registry(Project& project, const std::string& host, Login login = Login::None);

  const std::string& address() const { return address_; }
  // Uploads the descriptor and all below it, byte for byte, as "REPOSITORY:TAG".
  void push(const Layout& layout, const std::string& descriptor, const std::string& name) const;
  void lose(const std::string& repository) const;
  // How often a blob with this digest has been downloaded.
  std::size_t downloads_of(const std::string& digest) const;

 private:
  TempDir folder_;
  std::string address_;
  std::optional<Child> server_;
};

// Has skopeo pull the name from the bundle's mirror into a new folder, checking every digest.
// Returns the digest of the platform's manifest.
std::string pull(const Project& project, const std::string& name,
                 const std::string& architecture = "amd64");

}  // namespace airgap::test
