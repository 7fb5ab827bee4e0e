#pragma once

#include "bundler/pip/uv.hpp"

namespace airgap {

// The indexes, pages of links and wheels that a pip list names by URL. Under mirror_https, the lock
// notes which of them each wheel came from, so that the mirror can answer for each separately.
class PipOrigins {
 public:
  PipOrigins(const Job& job, const PipList& list);

  Strings given() const;  // For the lock's question.
  // uv does not say where it found a wheel, so this reads the pages, in the order in which uv does.
  void note(const Access& access, const std::vector<PythonPackage>& packages, Section& section);

 private:
  enum class Role : std::uint8_t { Wheel, Links, ExtraIndex, MainIndex };
  struct Named {
    Role role;
    std::string url;  // Public. An index's has no final slash.
    bool is_private;
  };
  void add(Role role, const std::string& url);

  const Job& job_;
  std::vector<Named> named_;
};

// Whether only its own origin serves the wheel, and the mirror's default index does not.
bool is_private_wheel(const Pin& pin);

// What those notes say, for all environments of a bundle.
struct WheelsByOrigin {
  explicit WheelsByOrigin(const std::vector<const Section*>& sections);

  using Pins = std::vector<const Pin*>;
  std::map<std::string, std::map<std::string, Pins>> indexes;  // By URL and project.
  std::map<std::string, Pins> pages;                           // By URL.
  Pins direct;
  // Projects that a client asks the default index for, though it has no wheel of them.
  std::set<std::string> absent_from_default;
};

}  // namespace airgap
