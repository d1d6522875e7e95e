// Finding the MAC address that goes with an IP address: ARP (RFC 826) for IPv4, and neighbour
// discovery (RFC 4861) for IPv6.
#pragma once

#include "hal/wire/net/ethernet.h"

namespace qedsim::wire {

enum class NeighbourType : u8 {
  kArpRequest,
  kArpReply,
  kNeighbourSolicitation,
  kNeighbourAdvertisement,
};

/// An ARP or neighbour discovery message. A request asks for the MAC address of `other_ip`. An
/// answer informs `other_ip` that `ip` is at `mac`.
struct NeighbourMessage {
  bool is_answer;
  Gid ip;  ///< 0.0.0.0 or :: if the sender is only probing for a duplicate address.
  MacAddress mac;
  Gid other_ip;
  MacAddress other_mac;  ///< Set only in an answer.

  [[nodiscard]] NeighbourType type() const;
  [[nodiscard]] bool is_probe() const { return ip == Gid{} || ip == gid_of({}); }
  bool operator==(const NeighbourMessage&) const = default;
};

/// Whether the frame's type is ARP, or a neighbour solicitation or advertisement.
bool is_neighbour_message(const LinkLayer& link);
/// Returns nothing if the frame is of another type or is malformed. The caller must check the
/// ICMPv6 checksum.
std::optional<NeighbourMessage> parse_neighbour(const LinkLayer& link);
Frame build_neighbour(const NeighbourMessage& message);
/// Formats the fields that `qedsim decode` prints after the type.
std::string describe_neighbour(const NeighbourMessage& message);

}  // namespace qedsim::wire
