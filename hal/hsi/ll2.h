// LL2 ("light L2") queues, which carry whole frames for the RDMA driver. The layouts are the
// vendor's, and members that start with `x_` are extensions in its reserved bits.
#pragma once

#include "hal/hsi/frame_rings.h"
#include "hal/hsi/slow_path.h"

namespace qedsim::hsi {

/// The limits of ecore's API. A frame has one fragment for its headers, and up to four for data.
inline constexpr u32 kLl2Queues = 4;
inline constexpr u32 kMaxLl2Buffers = 4096;
inline constexpr u32 kMaxLl2Fragments = 5;

/// The limits of the device. Queues from 32 on have no register, and get producers by doorbell.
inline constexpr u32 kLl2QueueIds = 240;
inline constexpr u32 kMaxLl2DescriptorsPerFrame = 12;

/// Which frames a receive queue takes.
enum class Ll2Kind : u8 {
  kEthernet,   ///< Those that neither another part of the NIC nor a vport takes.
  kDatagrams,  ///< UD packets.
  kSyns,       ///< TCP SYNs, on an iWARP function.
  /// None. The vendor's firmware uses such queues for TCP segments that are out of order, and for
  /// FPDUs that span segments. The model handles both on the chip.
  kSecondary,
};

/// `core_rx_start_ramrod_data`.
struct Ll2ReceiveStart {
  u64 buffer_page_address;
  u64 cqe_pbl_address;
  u16 mtu;
  u16 status_block;
  u8 status_index;
  bool answers_by_event = true;
  bool drops_ttl0;
  u16 cqe_pages;
  bool strips_vlan;
  u8 queue;
  bool is_main;
  bool takes_broadcasts;
  bool takes_multicasts;
  bool is_gsi;
  /// A GSI queue's buffers get whole frames, and not a GRH and the payload.
  bool x_whole_frames;

  [[nodiscard]] constexpr Ll2Kind kind() const {
    if (is_gsi) return Ll2Kind::kDatagrams;
    if (!is_main) return Ll2Kind::kSecondary;
    return takes_broadcasts ? Ll2Kind::kEthernet : Ll2Kind::kSyns;
  }

  using D = Ll2ReceiveStart;
  static constexpr auto kLayout = host_layout(
      field<64>("buffer_page_address", &D::buffer_page_address),
      field<64>("cqe_pbl_address", &D::cqe_pbl_address), field<16>("mtu", &D::mtu),
      field<16>("status_block", &D::status_block), field<8>("status_index", &D::status_index),
      reserved<8>(), field<8>("answers_by_event", &D::answers_by_event),
      field<8>("drops_ttl0", &D::drops_ttl0), field<16>("cqe_pages", &D::cqe_pages),
      field<8>("strips_vlan", &D::strips_vlan), reserved<8>(), field<8>("queue", &D::queue),
      field<8>("is_main", &D::is_main), field<8>("takes_broadcasts", &D::takes_broadcasts),
      field<8>("takes_multicasts", &D::takes_multicasts), reserved<8>(),
      field<8>("is_gsi", &D::is_gsi), reserved<4 * 8>(),
      field<8>("x_whole_frames", &D::x_whole_frames), reserved<8>());
};

/// `core_rx_stop_ramrod_data`. The firmware knows the queue by the ramrod's cid.
struct Ll2ReceiveStop {
  bool answers_by_event = true;
  u8 queue;

  using D = Ll2ReceiveStop;
  static constexpr auto kLayout =
      host_layout(reserved<8>(), field<8>("answers_by_event", &D::answers_by_event),
                  field<8>("queue", &D::queue), reserved<5 * 8>());
};

/// `core_tx_start_ramrod_data`.
struct Ll2TransmitStart {
  u64 pbl_address;
  u16 mtu;
  u16 status_block;
  u8 status_index;
  /// What an iWARP queue loops back is a SYN that no listener wants, and goes to the host's stack.
  Protocol protocol;
  u16 pages;
  bool is_gsi;  ///< The device appends the ICRC to every frame.

  using D = Ll2TransmitStart;
  static constexpr auto kLayout = host_layout(
      field<64>("pbl_address", &D::pbl_address), field<16>("mtu", &D::mtu),
      field<16>("status_block", &D::status_block), field<8>("status_index", &D::status_index),
      reserved<16>(), field<8>("protocol", &D::protocol), field<16>("pages", &D::pages),
      reserved<16>(), field<8>("is_gsi", &D::is_gsi), reserved<11 * 8>());
};

/// `core_rx_bd_with_buff_len`.
struct Ll2Buffer {
  u64 address;
  u16 length;  ///< 0 if the buffer holds any frame that the queue's MTU allows.

  static constexpr auto kLayout =
      host_layout(field<64>("address", &Ll2Buffer::address),
                  field<16>("length", &Ll2Buffer::length), reserved<48>());
};

enum class Ll2Destination : u8 { kNetwork, kLoopback, kReserved, kDrop };

/// `core_tx_bd`. The fields after `fragment` count only in a frame's first descriptor.
struct Ll2Descriptor {
  Fragment fragment;
  u16 vlan;
  bool inserts_vlan;
  bool is_first;
  bool adds_ip_checksum;
  bool adds_transport_checksum;
  u8 descriptors;
  bool adds_ip_length;
  bool x_appends_icrc;
  Ll2Destination destination;

  using D = Ll2Descriptor;
  static constexpr auto kLayout =
      host_layout(nested("fragment", &D::fragment), field<16>("vlan", &D::vlan), reserved<1>(),
                  field<1>("inserts_vlan", &D::inserts_vlan), field<1>("is_first", &D::is_first),
                  field<1>("adds_ip_checksum", &D::adds_ip_checksum),
                  field<1>("adds_transport_checksum", &D::adds_transport_checksum), reserved<3>(),
                  field<4>("descriptors", &D::descriptors), reserved<1>(),
                  field<1>("adds_ip_length", &D::adds_ip_length), reserved<1>(),
                  field<1>("x_appends_icrc", &D::x_appends_icrc), reserved<14>(),
                  field<2>("destination", &D::destination));
};

enum class Ll2CqeType : u8 { kRegular = 1, kGsi = 2, kSlowPath = 3 };

/// `core_rx_fast_path_cqe`. The frame starts at the buffer's first byte.
struct Ll2Cqe {
  Ll2CqeType type = Ll2CqeType::kRegular;
  ParseFlags flags;
  u16 length;
  u16 vlan;
  u32 x_source_mac_high;  ///< These two fill the vendor's opaque data, as a GSI CQE has them.
  u16 x_source_mac_low;

  using C = Ll2Cqe;
  static constexpr auto kLayout =
      host_layout(field<8>("type", &C::type), reserved<8>(), nested("flags", &C::flags),
                  field<16>("length", &C::length), field<16>("vlan", &C::vlan),
                  field<32>("x_source_mac_high", &C::x_source_mac_high),
                  field<16>("x_source_mac_low", &C::x_source_mac_low), reserved<18 * 8>());
};

/// `core_rx_gsi_offload_cqe`.
struct GsiCqe {
  Ll2CqeType type = Ll2CqeType::kGsi;
  bool is_too_long;  ///< The buffer is too short, and nothing was written to it.
  ParseFlags flags;
  u16 length;
  u16 vlan;
  u32 source_mac_high;
  u16 source_mac_low;
  u16 qp;  ///< The low bits of the destination QP's number.
  u32 source_qp;

  using C = GsiCqe;
  static constexpr auto kLayout =
      host_layout(field<8>("type", &C::type), field<8>("is_too_long", &C::is_too_long),
                  nested("flags", &C::flags), field<16>("length", &C::length),
                  field<16>("vlan", &C::vlan), field<32>("source_mac_high", &C::source_mac_high),
                  field<16>("source_mac_low", &C::source_mac_low), field<16>("qp", &C::qp),
                  field<32>("source_qp", &C::source_qp), reserved<12 * 8>());
};

/// `core_rx_slow_path_cqe`, which marks a flush. It takes no buffer.
struct Ll2SlowPathCqe {
  Ll2CqeType type = Ll2CqeType::kSlowPath;
  u8 command;
  u16 echo;

  using C = Ll2SlowPathCqe;
  static constexpr auto kLayout =
      host_layout(field<8>("type", &C::type), field<8>("command", &C::command),
                  field<16>("echo", &C::echo), reserved<28 * 8>());
};

static_assert(kSizeOf<Ll2ReceiveStart> == 40 && kSizeOf<Ll2TransmitStart> == 32);
static_assert(kSizeOf<Ll2Buffer> == 16 && kSizeOf<Ll2Descriptor> == kFrameDescriptorBytes);
static_assert(kSizeOf<Ll2Cqe> == kFrameCqeBytes && kSizeOf<GsiCqe> == kFrameCqeBytes &&
              kSizeOf<Ll2SlowPathCqe> == kFrameCqeBytes);

/// The general services QP, which management datagrams go to, and its Q_Key (IBTA vol. 1, 13.5.1).
inline constexpr u32 kGsiQp = 1;
inline constexpr u32 kGsiQueueKey = 0x80010000;

}  // namespace qedsim::hsi
