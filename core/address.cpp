#include "core/address.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <netinet/in.h>

#include <algorithm>
#include <bit>
#include <memory>
#include <set>
#include <span>

#include "core/error.hpp"

namespace airgap {
namespace {

std::span<const unsigned char> bytes_of(const sockaddr* address) {
  if (address != nullptr && address->sa_family == AF_INET) {
    const auto& v4 = reinterpret_cast<const sockaddr_in*>(address)->sin_addr;
    return {reinterpret_cast<const unsigned char*>(&v4), sizeof v4};
  }
  if (address != nullptr && address->sa_family == AF_INET6) {
    return reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr.s6_addr;
  }
  return {};
}

}  // namespace

std::optional<AddressRange> AddressRange::parse(std::string_view text) {
  AddressRange range;
  const std::string address = without_prefix(text);
  range.ipv6_ = contains(address, ":");
  if (::inet_pton(range.ipv6_ ? AF_INET6 : AF_INET, address.c_str(), range.bytes_.data()) != 1) {
    return {};
  }
  range.prefix_bits_ = range.ipv6_ ? 128 : 32;
  if (address.size() < text.size()) {
    const auto bits = parse_number(text.substr(address.size() + 1));
    if (!bits || *bits > range.prefix_bits_) return {};
    range.prefix_bits_ = *bits;
  }
  return range;
}

bool AddressRange::covers(std::string_view address) const {
  const auto other = parse(address);
  if (!other || other->ipv6_ != ipv6_ || other->prefix_bits_ < prefix_bits_) return false;
  for (std::size_t bit = 0; bit < prefix_bits_; ++bit) {
    if (((bytes_.at(bit / 8) ^ other->bytes_.at(bit / 8)) & (0x80 >> bit % 8)) != 0) return false;
  }
  return true;
}

std::string AddressRange::neighbourhood() const {
  const std::size_t kept_bytes = ipv6_ ? 6 : 2;
  decltype(bytes_) network{};
  std::copy_n(bytes_.begin(), kept_bytes, network.begin());
  std::array<char, INET6_ADDRSTRLEN> text{};
  ::inet_ntop(ipv6_ ? AF_INET6 : AF_INET, network.data(), text.data(), text.size());
  return std::string{text.data()} + "/" + std::to_string(kept_bytes * 8);
}

Strings widen_to_cover(Strings& ranges, const Strings& addresses) {
  std::set<std::string> added;
  for (const auto& address : addresses) {
    const auto parsed = AddressRange::parse(address);
    const auto covers = [&](const std::string& text) {
      const auto range = AddressRange::parse(text);
      return range && range->covers(address);
    };
    if (parsed && std::ranges::none_of(ranges, covers)) added.insert(parsed->neighbourhood());
  }
  ranges.insert(ranges.end(), added.begin(), added.end());
  return {added.begin(), added.end()};
}

bool is_address(std::string_view text) {
  return is_word(text, ".:") && AddressRange::parse(text).has_value();
}

bool is_loopback(std::string_view address) {
  return address.starts_with("127.") || address == "::1";
}

bool is_host_name(std::string_view text) {
  // Digits and dots alone are a mistyped address.
  return is_word(text, "-._") && text.size() <= 253 && !text.starts_with('-') &&
         !text.starts_with('.') && text.find_first_not_of("0123456789.") != std::string_view::npos;
}

std::string without_prefix(std::string_view range) {
  return std::string{range.substr(0, range.find('/'))};
}

std::string address_text(const sockaddr* address) {
  const auto bytes = bytes_of(address);
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (!bytes.empty()) ::inet_ntop(address->sa_family, bytes.data(), text.data(), text.size());
  return text.data();
}

std::vector<Interface> own_interfaces() {
  ifaddrs* first = nullptr;
  check_errno(::getifaddrs(&first), "list", "the network interfaces");
  const std::unique_ptr<ifaddrs, decltype(&::freeifaddrs)> owner{first, &::freeifaddrs};
  std::vector<Interface> interfaces;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const std::string address = address_text(entry->ifa_addr);
    if (address.empty() || is_loopback(address) || address.starts_with("fe80:")) continue;
    int bits = 0;
    for (const unsigned char byte : bytes_of(entry->ifa_netmask)) bits += std::popcount(byte);
    interfaces.push_back({entry->ifa_name, address + "/" + std::to_string(bits)});
  }
  return interfaces;
}

Strings interface_addresses() {
  Strings addresses;
  for (const auto& one : own_interfaces()) addresses.push_back(one.range);
  return addresses;
}

}  // namespace airgap
