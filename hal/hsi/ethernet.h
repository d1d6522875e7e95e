// The vport and the Ethernet queues, which a network driver such as Linux's qede uses. A vport is
// the function's Ethernet interface: its filters, its MTU and its queues. The layouts are the
// vendor's.
#pragma once

#include "hal/hsi/frame_rings.h"

namespace qedsim::hsi {

inline constexpr u32 kEthernetQueueIds = 256;
/// As many MAC filters as VLAN filters.
inline constexpr u32 kMaxFilters = 2 * 512;
inline constexpr u32 kMaxFilterCommands = 10;
inline constexpr u32 kMaxBuffersPerFrame = 5;
inline constexpr u32 kMaxDescriptorsPerFrame = 18;
/// The third descriptor of a large send holds its MSS.
inline constexpr u32 kMinDescriptorsPerLargeSend = 3;
inline constexpr u32 kMaxLargeSendBytes = 0xfe000;

/// `eth_vport_rx_mode`.
struct ReceiveMode {
  bool drops_unicasts;
  bool takes_all_unicasts;
  bool takes_unmatched_unicasts;
  bool drops_multicasts;
  bool takes_all_multicasts;
  bool takes_broadcasts;

  [[nodiscard]] constexpr bool is_promiscuous() const {
    return !drops_unicasts && (takes_all_unicasts || takes_unmatched_unicasts);
  }

  using M = ReceiveMode;
  static constexpr auto kLayout =
      host_layout(field<1>("drops_unicasts", &M::drops_unicasts),
                  field<1>("takes_all_unicasts", &M::takes_all_unicasts),
                  field<1>("takes_unmatched_unicasts", &M::takes_unmatched_unicasts),
                  field<1>("drops_multicasts", &M::drops_multicasts),
                  field<1>("takes_all_multicasts", &M::takes_all_multicasts),
                  field<1>("takes_broadcasts", &M::takes_broadcasts), reserved<10>());
};

/// `vport_start_ramrod_data`.
struct VportStart {
  u8 vport;
  u16 mtu;
  bool drops_ttl0;
  bool strips_vlan;
  ReceiveMode mode;
  bool has_default_vlan;
  bool filters_vlans;  ///< Otherwise the vport takes every VLAN.

  using D = VportStart;
  static constexpr auto kLayout =
      host_layout(field<8>("vport", &D::vport), reserved<8>(), field<16>("mtu", &D::mtu),
                  field<8>("drops_ttl0", &D::drops_ttl0), field<8>("strips_vlan", &D::strips_vlan),
                  nested("mode", &D::mode), reserved<22 * 8>(),
                  field<8>("has_default_vlan", &D::has_default_vlan), reserved<16>(),
                  field<8>("filters_vlans", &D::filters_vlans), reserved<38 * 8>());
};

/// A bit for each value of `multicast_bin_of`.
using MulticastBins = Bytes<32>;

/// The hash by which a vport filters multicast addresses.
u8 multicast_bin_of(const Bytes<6>& mac);

/// `vport_update_ramrod_data`, up to its RSS settings. Each value counts only if its `sets_` flag
/// is set.
struct VportUpdate {
  u8 vport;
  bool sets_receives;
  bool receives;
  bool sets_transmits;
  bool transmits;
  bool sets_mode;
  bool sets_bins;
  bool sets_strips_vlan;
  bool strips_vlan;
  bool sets_has_default_vlan;
  bool has_default_vlan;
  bool sets_takes_any_vlan;
  bool takes_any_vlan;
  bool sets_mtu;
  u16 mtu;
  ReceiveMode mode;
  MulticastBins bins;

  using D = VportUpdate;
  static constexpr auto kLayout = host_layout(
      field<8>("vport", &D::vport), field<8>("sets_receives", &D::sets_receives),
      field<8>("receives", &D::receives), field<8>("sets_transmits", &D::sets_transmits),
      field<8>("transmits", &D::transmits), field<8>("sets_mode", &D::sets_mode), reserved<8>(),
      field<8>("sets_bins", &D::sets_bins), reserved<8>(),
      field<8>("sets_strips_vlan", &D::sets_strips_vlan), field<8>("strips_vlan", &D::strips_vlan),
      reserved<8 * 8>(), field<8>("sets_has_default_vlan", &D::sets_has_default_vlan),
      field<8>("has_default_vlan", &D::has_default_vlan), reserved<3 * 8>(),
      field<8>("sets_takes_any_vlan", &D::sets_takes_any_vlan),
      field<8>("takes_any_vlan", &D::takes_any_vlan), reserved<8>(),
      field<8>("sets_mtu", &D::sets_mtu), field<16>("mtu", &D::mtu), reserved<18 * 8>(),
      nested("mode", &D::mode), reserved<30 * 8>(), field<256>("bins", &D::bins));
};

/// `vport_stop_ramrod_data`.
struct VportStop {
  u8 vport;

  static constexpr auto kLayout = host_layout(field<8>("vport", &VportStop::vport), reserved<56>());
};

/// The start of `vport_filter_update_ramrod_data`. `kMaxFilterCommands` commands follow it.
struct FilterHeader {
  bool is_for_receiving;
  u8 commands;

  using H = FilterHeader;
  static constexpr auto kLayout =
      host_layout(field<8>("is_for_receiving", &H::is_for_receiving), reserved<8>(),
                  field<8>("commands", &H::commands), reserved<40>());
};

/// The vendor's other types are for tunnels.
enum class FilterType : u8 { kMac = 1, kVlan = 2, kMacAndVlan = 3 };
enum class FilterAction : u8 { kRemove = 1, kAdd = 2, kRemoveAll = 3 };

/// `eth_filter_cmd`.
struct FilterCommand {
  FilterType type;
  u8 vport;
  FilterAction action;
  u64 mac;  ///< See `number_of_mac`.
  u16 vlan;

  using C = FilterCommand;
  static constexpr auto kLayout = host_layout(
      field<8>("type", &C::type), field<8>("vport", &C::vport), field<8>("action", &C::action),
      reserved<40>(), field<48>("mac", &C::mac), field<16>("vlan", &C::vlan));
};

/// `rx_queue_start_ramrod_data`.
struct EthernetReceiveStart {
  u16 queue;
  u16 cqe_pages;
  u16 buffer_bytes;
  u16 status_block;
  u8 status_index;
  u8 vport;
  u64 cqe_pbl_address;
  u64 buffer_page_address;

  using D = EthernetReceiveStart;
  static constexpr auto kLayout = host_layout(
      field<16>("queue", &D::queue), field<16>("cqe_pages", &D::cqe_pages),
      field<16>("buffer_bytes", &D::buffer_bytes), field<16>("status_block", &D::status_block),
      field<8>("status_index", &D::status_index), field<8>("vport", &D::vport), reserved<22 * 8>(),
      field<64>("cqe_pbl_address", &D::cqe_pbl_address),
      field<64>("buffer_page_address", &D::buffer_page_address), reserved<64>());
};

/// `rx_queue_stop_ramrod_data`, which is also how `rx_queue_update_ramrod_data` starts.
struct EthernetReceiveStop {
  u16 queue;
  bool answers_by_cqe;
  bool answers_by_event;

  using D = EthernetReceiveStop;
  static constexpr auto kLayout =
      host_layout(field<16>("queue", &D::queue), field<8>("answers_by_cqe", &D::answers_by_cqe),
                  field<8>("answers_by_event", &D::answers_by_event), reserved<32>());
};

/// `tx_queue_start_ramrod_data`.
struct EthernetTransmitStart {
  u16 status_block;
  u8 status_index;
  u8 vport;
  u16 pages;
  u64 pbl_address;
  u16 zone;

  using D = EthernetTransmitStart;
  static constexpr auto kLayout = host_layout(
      field<16>("status_block", &D::status_block), field<8>("status_index", &D::status_index),
      field<8>("vport", &D::vport), reserved<12 * 8>(), field<16>("zone", &D::zone), reserved<16>(),
      field<16>("pages", &D::pages), reserved<10 * 8>(), field<64>("pbl_address", &D::pbl_address),
      reserved<64>());
};

/// `eth_rx_bd`.
struct EthernetBuffer {
  u64 address;

  static constexpr auto kLayout = host_layout(field<64>("address", &EthernetBuffer::address));
};

/// `eth_tx_1st_bd`.
struct EthernetFirstDescriptor {
  Fragment fragment;
  u16 vlan;
  u8 descriptors;
  bool is_first;
  bool adds_ip_checksum;
  bool adds_transport_checksum;
  bool inserts_vlan;
  bool is_large_send;
  bool is_tunnelled;

  using D = EthernetFirstDescriptor;
  static constexpr auto kLayout = host_layout(
      nested("fragment", &D::fragment), field<16>("vlan", &D::vlan),
      field<8>("descriptors", &D::descriptors), field<1>("is_first", &D::is_first), reserved<1>(),
      field<1>("adds_ip_checksum", &D::adds_ip_checksum),
      field<1>("adds_transport_checksum", &D::adds_transport_checksum),
      field<1>("inserts_vlan", &D::inserts_vlan), field<1>("is_large_send", &D::is_large_send),
      reserved<2>(), field<1>("is_tunnelled", &D::is_tunnelled), reserved<15>());
};

/// `eth_tx_3rd_bd`.
struct EthernetThirdDescriptor {
  Fragment fragment;
  u16 mss;

  using D = EthernetThirdDescriptor;
  static constexpr auto kLayout =
      host_layout(nested("fragment", &D::fragment), field<16>("mss", &D::mss), reserved<32>());
};

enum class EthernetCqeType : u8 { kRegular = 1, kSlowPath = 2 };

/// `eth_fast_path_rx_reg_cqe`. The frame starts at the first buffer's first byte, and fills each
/// buffer before the next.
struct EthernetCqe {
  EthernetCqeType type = EthernetCqeType::kRegular;
  u16 length;
  ParseFlags flags;
  u16 vlan;  ///< The tag that was stripped, or 0.
  u16 length_in_first_buffer;
  u8 buffers;

  using C = EthernetCqe;
  static constexpr auto kLayout =
      host_layout(field<8>("type", &C::type), reserved<8>(), field<16>("length", &C::length),
                  nested("flags", &C::flags), field<16>("vlan", &C::vlan), reserved<32>(),
                  field<16>("length_in_first_buffer", &C::length_in_first_buffer), reserved<16>(),
                  field<8>("buffers", &C::buffers), reserved<15 * 8>());
};

/// `eth_slow_path_rx_cqe`, which answers a ramrod. It takes no buffer.
struct EthernetSlowPathCqe {
  EthernetCqeType type = EthernetCqeType::kSlowPath;
  u8 command;
  u16 echo;

  using C = EthernetSlowPathCqe;
  static constexpr auto kLayout =
      host_layout(field<8>("type", &C::type), field<8>("command", &C::command), reserved<26 * 8>(),
                  field<16>("echo", &C::echo), reserved<16>());
};

static_assert(kSizeOf<VportStart> == 72 && kSizeOf<VportUpdate> == 112 &&
              kSizeOf<FilterCommand> == 16);
static_assert(kSizeOf<EthernetReceiveStart> == 56 && kSizeOf<EthernetTransmitStart> == 48);
static_assert(kSizeOf<EthernetFirstDescriptor> == kFrameDescriptorBytes &&
              kSizeOf<EthernetThirdDescriptor> == kFrameDescriptorBytes);
static_assert(kSizeOf<EthernetCqe> == kFrameCqeBytes &&
              kSizeOf<EthernetSlowPathCqe> == kFrameCqeBytes);

}  // namespace qedsim::hsi
