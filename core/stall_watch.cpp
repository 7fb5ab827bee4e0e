#include "core/stall_watch.hpp"

#include <unistd.h>

#include <fstream>
#include <map>

#include "core/fd.hpp"
#include "core/text.hpp"

namespace airgap {
namespace {

// The CPU time of `top` and its descendants, including those that have ended.
std::chrono::milliseconds processor_time_below(pid_t top) {
  std::multimap<std::string, std::string> children;
  std::map<std::string, std::uint64_t> ticks;
  std::error_code gone;
  for (const auto& process : fs::directory_iterator{"/proc", gone}) {
    const std::string pid = process.path().filename();
    std::string line;
    if (!parse_number(pid) || !std::getline(std::ifstream{process.path() / "stat"}, line)) continue;
    const Strings fields = words_of(line.substr(line.rfind(')') + 1));  // Starts at field 3.
    if (fields.size() < 15) continue;
    children.emplace(fields[1], pid);
    for (std::size_t i = 11; i < 15; ++i) ticks[pid] += parse_number(fields[i]).value_or(0);
  }
  std::uint64_t total = 0;
  for (Strings ahead{std::to_string(top)}; !ahead.empty();) {
    const std::string pid = ahead.back();
    ahead.pop_back();
    total += ticks[pid];
    while (const auto child = children.extract(pid)) ahead.push_back(child.mapped());
  }
  return std::chrono::milliseconds{static_cast<long>(total) * 1000 / ::sysconf(_SC_CLK_TCK)};
}

}  // namespace

bool StallWatch::look(bool has_written) {
  const auto now = Clock::now();
  bool has_advanced = has_written;
  if (now - sampled_ > longest_stall_ / 10) {
    // A program that only polls uses a little CPU too, so progress means more than 1 %.
    const auto used = processor_time_below(pid_);
    has_advanced = has_advanced || (used - used_) * 100 > now - sampled_;
    used_ = used;
    sampled_ = now;
  }
  if (has_advanced) advanced_ = now;
  return has_advanced;
}

}  // namespace airgap
