#pragma once

#include <fmt/format.h>

#include "tests/bundler/fixtures.hpp"

namespace airgap::test {

// A signing key, with an agent that ends when it does.
class Key {
 public:
  Key() { gpg({"--passphrase", "", "--quick-generate-key", "test@keys.example", "ed25519"}); }
  Key(const Key&) = delete;
  Key& operator=(const Key&) = delete;
  ~Key() { run({.argv = {"gpgconf", "--homedir", home_.path(), "--kill", "gpg-agent"}}); }

  std::string gpg(Strings arguments, const std::string& input = "") const {
    arguments.insert(arguments.begin(), {"gpg", "--batch", "--homedir", home_.path()});
    return output_of({.argv = arguments, .input = input});
  }

 private:
  TempDir home_;
};

// A project for Debian 13 on aarch64, and a signed repository on loopback.
struct Apt {
  Apt() {
    project.request.target = {.os = "debian-13", .arch = "aarch64"};
    write_file(project.file("key.asc"), key.gpg({"--armor", "--export"}));
    project.request.apt_sources = entries({"deb [signed-by=key.asc] " + url + " trixie main"});
    add("app", "1:1.0+b1", "Depends: lib, data, libc6\nRecommends: extra\n");
    for (const char* name : {"lib", "libc6", "extra"}) add(name, "1.0");
    add("data", "1.0", "", "all");
    release();
  }

  void add(const std::string& name, const std::string& version, const std::string& more = "",
           const std::string& architecture = "arm64") {
    const std::string file = fmt::format("pool/{}_{}_{}.deb", name, version, architecture);
    write_file(root / file, file);
    lists[architecture] += fmt::format(
        "Package: {}\nVersion: {}\nArchitecture: {}\n{}Filename: {}\nSize: {}\nSHA256: {}\n"
        "Description: a test\n of two lines\n\n",
        name, version, architecture, more, file, file.size(), Digest::of(file).hex());
  }

  void release(const std::string& fields = "Origin: Debian\nCodename: trixie\n",
               const std::string& name = "trixie") const {
    const fs::path suite = root / "dists" / name;
    fs::remove_all(suite);
    std::string text = fields + "Suite: " + name +
                       "\nDate: Sat, 01 Jan 2022 00:00:00 UTC\nAcquire-By-Hash: yes\n"
                       "Architectures: all arm64\nComponents: main\nSHA256:\n";
    for (const auto& [architecture, list] : lists) {
      const std::string folder = "main/binary-" + architecture;
      const std::string packed = output_of({.argv = {"gzip", "-n"}, .input = list});
      write_file(suite / folder / "Packages.gz", packed);
      write_file(suite / folder / "by-hash/SHA256" / Digest::of(packed).hex(), packed);
      text += fmt::format(" {} {} {}/Packages\n", Digest::of(list).hex(), list.size(), folder);
      text +=
          fmt::format(" {} {} {}/Packages.gz\n", Digest::of(packed).hex(), packed.size(), folder);
    }
    const std::string english = "Package: app\nDescription-md5: " + std::string(32, '0') + "\n";
    write_file(suite / "main/i18n/Translation-en", english);
    text +=
        fmt::format(" {} {} main/i18n/Translation-en\n", Digest::of(english).hex(), english.size());
    write_file(suite / "InRelease", key.gpg({"--clearsign"}, text));
  }

  Strings bundle(const Strings& list) {
    project.request.apt = entries(list);
    return versions(project.bundle(), "apt");
  }
  Error failure(const Strings& list) {
    return error_from([&] { bundle(list); });
  }

  // A private apt configuration with these sources and nothing installed.
  fs::path machine(const std::string& sources, const std::string& settings = "") const {
    const fs::path folder = project.scratch("machine");
    for (const char* name :
         {"etc/apt/apt.conf.d", "var/lib/apt/lists/partial", "var/cache/apt/archives/partial"}) {
      fs::create_directories(folder / name);
    }
    write_file(folder / "status", "");
    write_file(folder / "etc/apt/sources.list", sources);
    write_file(
        folder / "apt.conf",
        fmt::format("Dir \"{0}/\"; Dir::State::status \"{0}/status\"; APT::Sandbox::User root;\n"
                    "APT::Architecture arm64; APT::Architectures {{ arm64; }};\n"
                    "Acquire::Languages none;\n{1}",
                    folder.string(), settings));
    return folder;
  }

  Project project;
  Key key;
  Upstream upstream;
  fs::path root = upstream.folder() / "debian";
  std::string url = upstream.url("/debian");
  std::map<std::string, std::string> lists;
  const Strings closure{"app 1:1.0+b1", "data 1.0", "lib 1.0", "libc6 1.0"};
};

}  // namespace airgap::test
