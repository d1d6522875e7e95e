// Ethernet and IP addresses.
#pragma once

#include <optional>
#include <string>

#include "hal/base/types.h"

namespace qedsim::wire {

using MacAddress = Bytes<6>;
using Ipv4Address = Bytes<4>;

/// An IPv6 address, or an IPv4 address mapped into one (`::ffff:a.b.c.d`), as RoCE names a port.
using Gid = Bytes<16>;

constexpr Gid gid_of(const Ipv4Address& ip) {
  return {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, ip[0], ip[1], ip[2], ip[3]};
}
constexpr Ipv4Address ipv4_of(const Gid& gid) { return {gid[12], gid[13], gid[14], gid[15]}; }
constexpr bool is_ipv4(const Gid& gid) { return gid == gid_of(ipv4_of(gid)); }

/// The link-local GID that RoCEv1 derives from a MAC address (RFC 4291, appendix A).
constexpr Gid link_local_gid(const MacAddress& mac) {
  const auto first = static_cast<u8>(mac[0] ^ 2);
  return {0xfe, 0x80, 0, 0, 0, 0, 0, 0, first, mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5]};
}

constexpr bool is_multicast(const MacAddress& mac) { return (mac[0] & 1) != 0; }

std::string to_string(const MacAddress& mac);
std::string to_string(const Gid& gid);
std::optional<MacAddress> parse_mac(const std::string& text);
std::optional<Gid> parse_ip(const std::string& text);

}  // namespace qedsim::wire
