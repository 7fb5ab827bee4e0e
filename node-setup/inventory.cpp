#include "node-setup/inventory.hpp"

#include <fmt/format.h>

#include "core/address.hpp"
#include "core/error.hpp"

namespace airgap {
namespace {

[[noreturn]] void refuse(std::string_view pattern, std::string_view why) {
  const std::size_t at = pattern.rfind('@');
  const bool has_password = at != std::string_view::npos && pattern.find(':') < at;
  throw Error{Code::Config,
              fmt::format("'{}{}' {}", has_password ? "***" : "",
                          pattern.substr(has_password ? at : 0), why),
              "write a name, an address, or a range such as 10.0.0.[11-14] or blade[01-04,07]"};
}

// A leading zero on the first number sets the width.
Strings numbers_in(std::string_view pattern, std::string_view list) {
  Strings numbers;
  for (const auto& part : split(list, ',')) {
    const Strings ends = split(trim(part), '-');
    const auto first = parse_number(ends.front());
    const auto last = parse_number(ends.back());
    if (ends.size() > 2 || !first || !last) refuse(pattern, "has a range that is not two numbers");
    if (*last < *first) refuse(pattern, "has a range that runs backwards");
    const std::size_t width = ends.front().starts_with('0') ? ends.front().size() : 1;
    for (std::uint64_t step = 0; step <= *last - *first && numbers.size() <= kMaxNodes; ++step) {
      numbers.push_back(fmt::format("{:0{}}", *first + step, width));
    }
  }
  return numbers;
}

}  // namespace

Strings patterns_in(std::string_view list) {
  Strings patterns{""};
  bool in_range = false;
  for (const char c : list) {
    in_range = c == '[' || (in_range && c != ']');
    if (c == ',' && !in_range) {
      patterns.emplace_back();
    } else if (c != ' ') {
      patterns.back() += c;
    }
  }
  return patterns;
}

Strings expand_hosts(std::string_view pattern) {
  Strings hosts{""};
  for (std::string_view rest = pattern; !rest.empty();) {
    Strings endings;
    if (rest.starts_with('[')) {
      const std::size_t close = rest.find(']');
      if (close == std::string_view::npos) refuse(pattern, "has a '[' with no ']'");
      endings = numbers_in(pattern, rest.substr(1, close - 1));
      rest.remove_prefix(close + 1);
    } else {
      endings.emplace_back(rest.substr(0, rest.find('[')));
      rest.remove_prefix(endings[0].size());
    }
    if (hosts.size() * endings.size() > kMaxNodes) {
      refuse(pattern, fmt::format("names more than {} nodes", kMaxNodes));
    }
    Strings longer;
    for (const auto& start : hosts) {
      for (const auto& ending : endings) longer.push_back(start + ending);
    }
    hosts = std::move(longer);
  }
  for (const auto& host : hosts) {
    if (!is_address(host) && !is_host_name(host))
      refuse(host, "is neither a host name nor an address");
  }
  return hosts;
}

std::vector<bool> select_nodes(const std::vector<Node>& nodes, std::string_view patterns) {
  std::vector<bool> selected(nodes.size());
  const auto select = [&](const std::string& host) {
    bool found = false;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      if (nodes[i].host == host || nodes[i].label() == host) selected[i] = found = true;
    }
    return found;
  };
  for (const auto& pattern : patterns_in(patterns)) {
    if (select(pattern)) continue;
    for (const auto& host : expand_hosts(pattern)) {
      if (select(host)) continue;
      throw Error{Code::Usage, fmt::format("--limit names '{}', which is not in nodes", host),
                  "write each host as airgap.yaml has it"};
    }
  }
  return selected;
}

}  // namespace airgap
