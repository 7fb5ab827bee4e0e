#pragma once

#include <mutex>
#include <nlohmann/json_fwd.hpp>
#include <set>
#include <string>
#include <vector>

namespace airgap {

// A request that the mirror could not serve.
struct Miss {
  std::string path;  // A whole URL, if the mirror was asked in the place of its origin.
  // The list of airgap.yaml and the entry that would bring it; empty when no entry can.
  std::string kind, name;
  auto operator<=>(const Miss&) const = default;

  std::string shown_path() const;  // Safe to print on a terminal.
};
void to_json(nlohmann::json& json, const Miss& miss);
void from_json(const nlohmann::json& json, Miss& miss);

inline constexpr const char* kHowToAddAMiss =
    "not in the bundle; 'sky-airgap bundle --add-missing' adds what was asked for";

// `kind` is that of the fallback that covers the path, or empty. For "files" and "git", the path is
// a URL.
Miss classify_miss(const std::string& path, const std::string& kind);

// Clients probe for these variants of an index, and work without them.
bool is_optional_probe(std::string_view path);

struct LoggedMisses {
  std::vector<Miss> misses;
  bool is_full = false;  // Some were left out.
};

// Writes each distinct miss once, as a line of JSON. Bounded, so that no client can fill a disk.
// Misses that no config entry can fix have a separate limit, so they never crowd out the others.
class MissLog {
 public:
  static constexpr std::size_t kMostNamed = 9000, kMostUnnamed = 1000;

  explicit MissLog(int fd) : fd_(fd) {}
  void resume_after(std::string_view text);  // What the log holds now.
  void record(const Miss& miss);

  // Passes over lines that are damaged or repeated.
  static LoggedMisses parse(std::string_view text);

 private:
  int fd_;
  std::mutex mutex_;
  std::set<std::string> named_, unnamed_;  // By path.
  bool is_full_ = false;
};

}  // namespace airgap
