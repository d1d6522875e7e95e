// Ethernet framing (IEEE 802.3, 802.1Q). Frames in the model carry no FCS.
#pragma once

#include "hal/base/buffer.h"
#include "hal/base/layout.h"
#include "hal/wire/net/address.h"

namespace qedsim::wire {

using Frame = Buffer;

enum class EtherType : u16 {
  kIpv4 = 0x0800,
  kVlan = 0x8100,
  kIpv6 = 0x86dd,
  kMacControl = 0x8808,
  kRoceV1 = 0x8915,
};

struct EthernetHeader {
  MacAddress destination;
  MacAddress source;
  EtherType type;

  static constexpr auto kLayout = wire_layout(
      field<48>("destination", &EthernetHeader::destination),
      field<48>("source", &EthernetHeader::source), field<16>("type", &EthernetHeader::type));
};

/// What follows an EtherType of `kVlan`.
struct VlanTag {
  u8 priority;
  bool drop_eligible;
  u16 id;
  EtherType type;

  static constexpr auto kLayout = wire_layout(
      field<3>("priority", &VlanTag::priority), field<1>("drop_eligible", &VlanTag::drop_eligible),
      field<12>("vlan", &VlanTag::id), field<16>("type", &VlanTag::type));
};

inline constexpr u32 kMinFrameBytes = 60;
/// Preamble and delimiter (8), FCS (4) and the gap between frames (12).
inline constexpr u32 kFramingBytes = 24;

/// The bytes for which a frame occupies the cable.
constexpr u32 bytes_on_wire(u32 frame_bytes) {
  return std::max(frame_bytes, kMinFrameBytes) + kFramingBytes;
}

/// The link layer of a frame, with any VLAN tag unwrapped.
struct LinkLayer {
  EthernetHeader header;  ///< Its `type` is that of the payload.
  std::optional<VlanTag> vlan;
  ByteView payload;
};

/// This is always inlined, because most callers use only a field or two, and the compiler can then
/// skip reading the rest.
[[gnu::always_inline]] constexpr std::optional<LinkLayer> parse_link_layer(ByteView frame) {
  std::optional<LinkLayer> link(std::in_place);
  ByteView rest = frame;
  if (!take(rest, link->header) ||
      (link->header.type == EtherType::kVlan && !take(rest, link->vlan.emplace()))) {
    link.reset();
    return link;
  }
  if (link->vlan) link->header.type = link->vlan->type;
  link->payload = frame.last(rest.size());
  return link;
}

}  // namespace qedsim::wire
