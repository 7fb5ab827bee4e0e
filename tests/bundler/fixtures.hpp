#pragma once

#include <mutex>

#include "bundler/bundler.hpp"
#include "core/process.hpp"
#include "tests/support/support.hpp"
#include "wheelhouse/bundle/bundle_file.hpp"
#include "wheelhouse/mirror/mirror.hpp"

namespace airgap::test {

using Members = std::map<std::string, std::string>;

// A zip for a name that ends in .whl or .conda, else a tar that is compressed as the name says.
void write_archive(const fs::path& path, const Members& members);

// Bytes that repeat nowhere, so that a part in the wrong place shows.
std::string noise(std::size_t size_bytes, unsigned seed = 1);

// A web server on loopback for the files in a folder of its own.
class Upstream {
 public:
  Upstream();

  const fs::path& folder() const { return folder_.path(); }
  std::string url(const std::string& path = "", const std::string& login = "") const;

  // A hook that returns a reply takes the place of the file.
  using Hook = std::function<std::optional<HttpReply>(const HttpRequest&)>;
  void set_hook(Hook hook);
  void require_login(const std::string& login);
  void go_down();

  std::vector<HttpRequest> requests() const;

 private:
  HttpReply answer(const HttpRequest& request);

  TempDir folder_;
  mutable std::mutex mutex_;
  Hook hook_;
  std::vector<HttpRequest> requests_;
  HttpServer server_;
};

class Warnings : public Progress {
 public:
  void warn(std::string_view message) override {
    const std::scoped_lock lock{mutex_};
    (text += message) += '\n';
  }
  std::string text;

 private:
  std::mutex mutex_;
};

// A user's folder, home and cache. Their names have spaces, which tools tend to trip on.
class Project {
 public:
  enum class Machine : std::uint8_t { Hidden, Real };
  // With Hidden, no configuration of this machine's reaches the resolvers.
  explicit Project(Machine machine = Machine::Hidden);

  BundleResult bundle();
  BundleResult bundle_locked();
  BundleResult update(const Strings& names);
  Error failure();
  Error failure_locked();

  fs::path file(const std::string& name) const { return request.base_dir / name; }
  fs::path home() const { return root_ / "home"; }
  fs::path scratch(const std::string& name) const { return root_ / name; }
  void set(const std::string& variable, const std::optional<std::string>& value);
  std::string lock() const { return read_file(options.lock_file); }
  Digest bundle_hash() const { return Digest::of_file(options.output); }
  // Leaves only the user's files and the lock, in another folder: a fresh checkout.
  void check_out_afresh();

  BundleRequest request;
  BundleOptions options;
  Warnings warnings;

 private:
  TempDir root_;
  std::map<std::string, ScopedVariable> variables_;
};

// Entry N is at airgap.yaml:N.
WantedList entries(const Strings& texts);

// "NAME VERSION" of each artifact of this kind, sorted.
Strings versions(const BundleResult& result, std::string_view kind);

// A bundle behind the real mirror.
class Served {
 public:
  explicit Served(const fs::path& bundle);
  std::string url(const std::string& path) const {
    return "http://" + server_.endpoint().text() + path;
  }
  std::optional<std::string> get(const std::string& path) const;

 private:
  BundleFile bundle_;
  Mirror mirror_;
  HttpServer server_;
};

// Fails the test with the program's words unless it succeeds.
std::string output_of(const Command& command);

struct Wheel {
  std::string name, version;
  Strings needs;
  std::string tag = "py3-none-any";
  std::string more_metadata;
  Members more_members;
};
fs::path write_wheel(const fs::path& folder, const Wheel& wheel);

// A Python index that starts with stand-ins for pip, setuptools and wheel.
class PythonIndex : public Upstream {
 public:
  PythonIndex();
  void add(const Wheel& wheel, const std::string& attributes = "");
  // One whose wheel has this tag, and other bytes at every build.
  void add_sdist(const std::string& name, const std::string& version, const std::string& tag);

 private:
  void link(const std::string& name, const fs::path& file, const std::string& attributes);
};

}  // namespace airgap::test
