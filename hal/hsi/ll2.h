// LL2 queues, which carry whole frames. Each has three rings that are contiguous on the bus:
// receive buffers, receive completions and transmit descriptors. The elements are the vendor's.
#pragma once

#include <bit>

#include "hal/hsi/interrupt.h"

namespace qedsim::hsi {

inline constexpr u32 kLl2Queues = 4;
inline constexpr u32 kMaxLl2Buffers = 4096;
/// A frame has one fragment for its headers, and up to four for data.
inline constexpr u32 kMaxLl2Fragments = 5;
inline constexpr u32 kMaxLl2Descriptors = 32 * 1024;
/// LL2 queue n uses MSI-X vector `kFirstLl2Vector + n`, which fires for every frame.
inline constexpr u16 kFirstLl2Vector = kStatusBlocks;

enum class Ll2Kind : u8 {
  kEthernet,   ///< Receives the frames that no other part of the NIC handles.
  kDatagrams,  ///< Receives UD packets.
  /// Receives TCP SYNs on an iWARP function. Frames that it loops back go to the `kEthernet` queue.
  kSyns,
};

struct Ll2QueueData {
  u64 buffer_ring;
  u64 completion_ring;
  u64 descriptor_ring;
  u64 status_address;
  u16 buffers;  ///< The number of entries in the buffer ring and in the completion ring.
  u16 descriptors;
  u16 buffer_bytes;
  Ll2Kind kind;

  [[nodiscard]] constexpr bool is_sound() const {
    return std::has_single_bit(buffers) && buffers <= kMaxLl2Buffers &&
           std::has_single_bit(descriptors) && descriptors > kMaxLl2Fragments &&
           kind <= Ll2Kind::kSyns;
  }

  using D = Ll2QueueData;
  static constexpr auto kLayout = host_layout(
      field<64>("buffer_ring", &D::buffer_ring), field<64>("completion_ring", &D::completion_ring),
      field<64>("descriptor_ring", &D::descriptor_ring),
      field<64>("status_address", &D::status_address), field<16>("buffers", &D::buffers),
      field<16>("descriptors", &D::descriptors), field<16>("buffer_bytes", &D::buffer_bytes),
      field<8>("kind", &D::kind));
};

/// One of the two counts at a queue's status address, each modulo 2^16.
struct Ll2Count {
  static constexpr u32 kBuffersFilled = 0;
  static constexpr u32 kDescriptorsDone = 2;

  u16 value;

  static constexpr auto kLayout = host_layout(field<16>("value", &Ll2Count::value));
};

struct Ll2Buffer {
  u64 address;

  static constexpr auto kLayout =
      host_layout(field<64>("address", &Ll2Buffer::address), reserved<64>());
};

/// A transmit descriptor. The fields after `length` are set only in a frame's first descriptor.
struct Ll2Descriptor {
  u64 address;
  u16 length;
  u16 vlan;  ///< If not 0, the tag that the device inserts.
  bool first;
  bool add_ip_checksum;
  u8 fragments;
  bool add_icrc;
  bool loopback;

  using D = Ll2Descriptor;
  static constexpr auto kLayout =
      host_layout(field<64>("address", &D::address), field<16>("length", &D::length),
                  field<16>("vlan", &D::vlan), reserved<2>(), field<1>("first", &D::first),
                  field<1>("add_ip_checksum", &D::add_ip_checksum), reserved<4>(),
                  field<4>("fragments", &D::fragments), field<1>("add_icrc", &D::add_icrc),
                  reserved<3>(), reserved<14>(), field<2>("loopback", &D::loopback));
};

/// The buffer holds the whole frame, from its Ethernet header on.
struct Ll2Completion {
  u16 length;
  u16 vlan;
  u32 source_mac_high;
  u16 source_mac_low;
  u16 qp;  ///< UD only, like `source_qp`: the low bits of the destination QP's number.
  u32 source_qp;

  using C = Ll2Completion;
  static constexpr auto kLayout =
      host_layout(reserved<32>(), field<16>("length", &C::length), field<16>("vlan", &C::vlan),
                  field<32>("source_mac_high", &C::source_mac_high),
                  field<16>("source_mac_low", &C::source_mac_low), field<16>("qp", &C::qp),
                  field<32>("source_qp", &C::source_qp), reserved<96>());
};

static_assert(kSizeOf<Ll2Descriptor> == 16 && kSizeOf<Ll2Completion> == 32);

/// The general services QP, which management datagrams go to, and its Q_Key (IBTA vol. 1, 13.5.1).
inline constexpr u32 kGsiQp = 1;
inline constexpr u32 kGsiQueueKey = 0x80010000;

}  // namespace qedsim::hsi
