#pragma once

#include <array>

#include "bundler/pip/list.hpp"
#include "bundler/source.hpp"
#include "core/process.hpp"

namespace airgap {

inline constexpr std::array kUvIndexVariables{"UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX",
                                              "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS"};

// The URL of each index that the text of a uv.toml names.
std::map<std::string, std::string> named_indexes_in(std::string_view configuration);

struct PythonFile {
  std::string name;
  std::string location;  // A URL or an absolute path.
  std::optional<Digest> digest;
  std::optional<std::uint64_t> size_bytes;
};

// A version that the resolver chose, and the files that it comes in.
struct PythonPackage {
  std::string name, version;
  std::vector<PythonFile> wheels;
  std::optional<PythonFile> sdist;
  std::optional<std::string> yanked;  // The reason.
  bool is_direct = false;             // A requirement names its file by URL.
};

// uv as a resolver for the target, and as a builder of wheels. It installs nothing.
class Uv {
 public:
  // `machine` is what pip's configuration says; uv's own comes before it.
  Uv(const Job& job, const Access& access, PipIndexes machine, std::string python);

  // Takes the `preferred` versions where they fit. Throws Code::Unsolvable.
  std::vector<PythonPackage> resolve(PipList list, const std::vector<Pin>& preferred) const;

  // Returns the wheel, which lies beside the sdist. Throws Code::SdistRefused with uv's words.
  fs::path build(const fs::path& sdist, const PipList& list) const;

  // The public URL of the main index, which is asked after the extra ones. Empty with --no-index.
  std::string primary_index(const PipList& list) const;

 private:
  std::vector<PythonPackage> compile(const PipList& list, const std::vector<Pin>& preferred) const;
  Command command(const Strings& arguments) const;
  Command with_indexes(Command command, const PipIndexes& own) const;
  std::string index_of(Command command) const;

  const Job& job_;
  const Access& access_;
  PipIndexes machine_;
  std::string python_;
};

}  // namespace airgap
