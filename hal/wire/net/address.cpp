#include "hal/wire/net/address.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <charconv>

namespace qedsim::wire {

std::string to_string(const MacAddress& mac) { return fmt::format("{:02x}", fmt::join(mac, ":")); }

std::string to_string(const Gid& gid) {
  if (is_ipv4(gid)) return fmt::format("{}", fmt::join(ipv4_of(gid), "."));
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(AF_INET6, gid.data(), text.data(), text.size());
}

std::optional<MacAddress> parse_mac(const std::string& text) {
  MacAddress mac{};
  if (text.size() != 3 * mac.size() - 1) return std::nullopt;
  for (std::size_t i = 0; i < mac.size(); ++i) {
    const char* digits = text.data() + 3 * i;
    if (std::from_chars(digits, digits + 2, mac[i], 16).ptr != digits + 2) return std::nullopt;
    if (i > 0 && digits[-1] != ':' && digits[-1] != '-') return std::nullopt;
  }
  return mac;
}

std::optional<Gid> parse_ip(const std::string& text) {
  if (Ipv4Address ip{}; inet_pton(AF_INET, text.c_str(), ip.data()) == 1) return gid_of(ip);
  if (Gid gid{}; inet_pton(AF_INET6, text.c_str(), gid.data()) == 1) return gid;
  return std::nullopt;
}

}  // namespace qedsim::wire
