// The doorbell BAR. The offset within a DPI selects the operation; the payload names the icid.
#pragma once

#include "hal/base/layout.h"
#include "hal/hsi/limits.h"

namespace qedsim::hsi {

/// Before the first DPI, each cid has a doorbell of its own. The slow-path queue and the transmit
/// queues of LL2 and Ethernet are rung there.
inline constexpr u32 kCidDoorbellBytes = 4;
constexpr u32 cid_doorbell(u32 cid) { return cid * kCidDoorbellBytes; }

/// Where qedsim's ecore puts DPI 0. Each driver chooses that, in `grc::kFirstDpi`.
inline constexpr u32 kDpiStart = 0x4'1000;
inline constexpr u32 kDpiWindowBytes = 1024;
inline constexpr u32 kDpiWindows = 4;
inline constexpr u32 kDpiBytes = kDpiWindows * kDpiWindowBytes;

constexpr u32 dpi_offset(u16 dpi) { return kDpiStart + dpi * kDpiBytes; }

// Offsets within a window of a DPI.
inline constexpr u32 kDpmBurstBytes = 0x140;
inline constexpr u32 kSqDoorbell = 0x210;
inline constexpr u32 kCqDoorbell = 0x260;
inline constexpr u32 kCqDoorbell16Bit = 0x280;
inline constexpr u32 kRoceRqDoorbell = 0x2c8;
inline constexpr u32 kIwarpRqDoorbell = 0x2d8;
/// Eight bytes: an LL2 connection's cid in the low 16 bits, and its receive producers in the
/// high 32.
inline constexpr u32 kLl2ProducersDoorbell = 0x2f8;
inline constexpr u32 kCqArmDoorbell = 0x348;
/// The stock qedr software rings this after each iWARP RQ doorbell. The model needs nothing from
/// it.
inline constexpr u32 kIwarpRqFlagsDoorbell = 0x358;

/// The doorbell of an SQ or an RQ. The count is absolute, so ringing twice is harmless.
struct ProducerDoorbell {
  u16 icid;
  u16 wqes_posted;

  /// Returns the icid that the queue has inside the NIC, or nothing if the doorbell names no such
  /// queue. On iWARP, both doorbells carry the QP's one cid.
  [[nodiscard]] constexpr std::optional<u16> queue(bool is_send, bool is_iwarp) const {
    if (is_iwarp ? icid >= kMaxQps : is_requester(icid) != is_send) return std::nullopt;
    const u16 qp = is_iwarp ? icid_of_iwarp_qp(icid) : icid;
    return is_send ? requester_of(qp) : qp;
  }

  static constexpr auto kLayout =
      host_layout(field<16>("icid", &ProducerDoorbell::icid),
                  field<16>("wqes_posted", &ProducerDoorbell::wqes_posted));
};

enum class Aggregation : u8 { kNone, kSet, kAdd, kMax };

struct CqDoorbell {
  u16 icid;
  bool arm_solicited;
  bool arm_any;
  Aggregation aggregation = Aggregation::kSet;
  u32 cqes_consumed;

  using D = CqDoorbell;
  static constexpr auto kLayout = host_layout(
      field<16>("icid", &D::icid), reserved<3>(), field<1>("arm_solicited", &D::arm_solicited),
      field<1>("arm_any", &D::arm_any), reserved<3>(), field<2>("aggregation", &D::aggregation),
      reserved<6>(), field<32>("cqes_consumed", &D::cqes_consumed));
};

/// In 16-bit mode, the consumer count and the arm request are separate doorbells. The arm doorbell
/// is the first half of a CqDoorbell.
inline constexpr u32 kCqArmDoorbellBytes = 4;

struct CqDoorbell16Bit {
  u16 icid;
  u16 cqes_consumed;

  static constexpr auto kLayout =
      host_layout(field<16>("icid", &CqDoorbell16Bit::icid),
                  field<16>("cqes_consumed", &CqDoorbell16Bit::cqes_consumed));
};

struct CidDoorbell {
  u8 params;
  u8 aggregation_flags;
  u16 producer;

  using D = CidDoorbell;
  static constexpr auto kLayout = host_layout(field<8>("params", &D::params),
                                              field<8>("aggregation_flags", &D::aggregation_flags),
                                              field<16>("producer", &D::producer));
};

}  // namespace qedsim::hsi
