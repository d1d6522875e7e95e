// What LL2 queues and Ethernet queues have in common. Each receive queue has a ring of buffers in
// linked pages and a ring of CQEs behind a PBL. Each transmit queue has a ring of descriptors
// behind a PBL. All counts are modulo 2^16.
#pragma once

#include "hal/base/layout.h"
#include "hal/hsi/limits.h"

namespace qedsim::hsi {

inline constexpr u32 kFrameCqeBytes = 32;
inline constexpr u32 kFrameDescriptorBytes = 16;

/// The longest frame that a queue with this MTU carries: the header and two VLAN tags come on top.
constexpr u32 longest_frame(u32 mtu) { return mtu + 14 + 2 * 4; }

/// The end of each linked page. The ring's counts include the slots that it takes.
struct PageLink {
  u64 next_address;

  static constexpr auto kLayout =
      host_layout(field<64>("next_address", &PageLink::next_address), reserved<64>());
};

/// `core_ll2_rx_prod` and `eth_rx_prod_data`.
struct ReceiveProducers {
  u16 buffers;
  u16 cqes;  ///< The device may write the CQEs before this one.

  static constexpr auto kLayout = host_layout(field<16>("buffers", &ReceiveProducers::buffers),
                                              field<16>("cqes", &ReceiveProducers::cqes));
};

/// How every kind of transmit descriptor starts.
struct Fragment {
  u64 address;
  u16 length;

  static constexpr auto kLayout =
      host_layout(field<64>("address", &Fragment::address), field<16>("length", &Fragment::length));
};

/// `parsing_and_err_flags`.
struct ParseFlags {
  enum class Network : u8 { kUnknown, kIpv4, kIpv6 };
  enum class Transport : u8 { kNone, kTcp, kUdp };

  Network network;
  Transport transport;
  bool is_fragment;
  bool has_vlan;
  bool checksum_was_checked;  ///< This and `checksum_is_wrong` are about TCP's or UDP's.
  bool ip_header_is_wrong;
  bool checksum_is_wrong;

  using F = ParseFlags;
  static constexpr auto kLayout =
      host_layout(field<2>("network", &F::network), field<2>("transport", &F::transport),
                  field<1>("is_fragment", &F::is_fragment), field<1>("has_vlan", &F::has_vlan),
                  field<1>("checksum_was_checked", &F::checksum_was_checked), reserved<2>(),
                  field<1>("ip_header_is_wrong", &F::ip_header_is_wrong),
                  field<1>("checksum_is_wrong", &F::checksum_is_wrong), reserved<5>());
};

/// The vendor's layouts hold a MAC address as a number, whose top byte is the first on the wire.
constexpr u64 number_of_mac(const Bytes<6>& mac) {
  u64 number = 0;
  for (const u8 byte : mac) number = number << 8 | byte;
  return number;
}
constexpr Bytes<6> mac_of_number(u64 number) {
  Bytes<6> mac{};
  for (std::size_t i = 0; i < mac.size(); ++i) mac[i] = static_cast<u8>(number >> (40 - 8 * i));
  return mac;
}

}  // namespace qedsim::hsi
