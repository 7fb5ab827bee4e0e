#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "core/text.hpp"

struct sockaddr;

namespace airgap {

// An IPv4 or IPv6 address with a prefix length. A plain address is a range of one.
class AddressRange {
 public:
  // "10.0.0.7" or "10.0.0.7/24"
  static std::optional<AddressRange> parse(std::string_view text);

  // Takes an address, or a range, which must lie wholly inside.
  bool covers(std::string_view address) const;
  // The /16, or for IPv6 the /48, in which it lies.
  std::string neighbourhood() const;

 private:
  bool ipv6_ = false;
  std::array<unsigned char, 16> bytes_{};
  std::size_t prefix_bits_ = 0;
};

bool is_address(std::string_view text);
bool is_loopback(std::string_view address);
bool is_host_name(std::string_view text);

// "10.0.0.7" from "10.0.0.7/24"
std::string without_prefix(std::string_view range);

// Adds a range for each address that `ranges` does not cover, and returns the added ranges. A CNI
// may use a pool that the cluster does not record, so we assume the address's /16 or /48.
Strings widen_to_cover(Strings& ranges, const Strings& addresses);

// Empty unless it is an IPv4 or IPv6 address.
std::string address_text(const sockaddr* address);

struct Interface {
  std::string name, range;
};
std::vector<Interface> own_interfaces();

// This machine's addresses as ADDRESS/PREFIX, less loopback and link-local ones.
Strings interface_addresses();

}  // namespace airgap
