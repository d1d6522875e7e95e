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

/// What the two protocols have in common. A question asks who has `other_ip`; an answer tells
/// `other_ip` that `ip` is at `mac`.
struct NeighbourMessage {
  bool is_answer;
  Gid ip;  ///< All zeros in its family if the sender is only probing for a duplicate.
  MacAddress mac;
  Gid other_ip;
  MacAddress other_mac;  ///< Of an answer only.

  [[nodiscard]] NeighbourType type() const;
  [[nodiscard]] bool is_probe() const { return ip == Gid{} || ip == gid_of({}); }
  bool operator==(const NeighbourMessage&) const = default;
};

/// Whether the frame claims to be one of the four messages.
bool is_neighbour_message(const LinkLayer& link);
/// Empty if it is none of them, or is malformed. The checksum of ICMPv6 is the caller's to check.
std::optional<NeighbourMessage> parse_neighbour(const LinkLayer& link);
Frame build_neighbour(const NeighbourMessage& message);
/// What follows the type in a line of `decode`.
std::string describe_neighbour(const NeighbourMessage& message);

}  // namespace qedsim::wire
