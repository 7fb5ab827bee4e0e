#pragma once

#include "bundler/conda/list.hpp"
#include "bundler/source.hpp"
#include "core/process.hpp"

namespace airgap {

// A package that the solver chose, with the channel's record in its notes.
struct CondaPackage {
  Pin pin;  // Its blob is not set.
  std::optional<Digest> digest;
  std::optional<std::uint64_t> size_bytes;
  std::string channel_url;  // Public.
};
using CondaSolution = std::vector<CondaPackage>;

// The package's pin with its blob. It is downloaded only if the channel gives no hash and size.
Pin pin_of(const CondaPackage& package, const Job& job, Supply& supply);

// "NAME=VERSION=BUILD"
std::string exact_spec(const Pin& pin);

std::string conda_subdir(const Target& target);

// Reads the logins, CA bundle and proxies from the machine's condarc files.
void learn_conda_access(Access& access);

// micromamba as a solver for the target. It installs nothing.
class Micromamba {
 public:
  Micromamba(const Job& job, const Access& access);

  // `pins` bind the packages that they name, but bring none in. Throws Code::Unsolvable.
  CondaSolution solve(const CondaList& list, const Strings& pins);

  // The public URLs of the list's channels and the machine's, by priority.
  Strings channel_urls(const CondaList& list) const;
  // What a user calls the channel at this URL.
  std::string channel_name(const std::string& url) const;

 private:
  Command command(Strings arguments) const;

  const Job& job_;
  std::string ca_file_;
  std::string alias_;
  Strings configured_;
  bool fresh_ = false;
};

}  // namespace airgap
