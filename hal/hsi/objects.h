// The objects that ramrods create, apart from the layouts in which a driver describes them. The
// firmware gives them to the data path in this form, and the checkers read them.
#pragma once

#include <vector>

#include "hal/hsi/limits.h"
#include "hal/hsi/slow_path.h"
#include "hal/hsi/wqe_elements.h"
#include "hal/wire/roce/roce.h"

namespace qedsim::hsi {

enum class KeyKind : u8 {
  kRegion,
  /// WQEs may invalidate and re-register the region. With a length of 0 it starts free.
  kFastRegion,
  kWindowType1,
  kWindowType2a,
};

/// A memory region or a memory window.
struct RegionData {
  u32 key;
  u16 pd;
  AccessControl access;
  u8 levels;  ///< The PBL's levels; 0 for a region of bus addresses, which has no bounds.
  u8 page_shift;
  u8 table_shift;
  bool zero_based;
  u64 origin;  ///< The virtual address, or for a zero-based region the first-byte offset.
  u64 length;
  u64 pbl_address;
  KeyKind kind;
  bool binding_allowed;
  bool has_dif;
  u64 dif_error_address;
  u64 dif_runt_address;

  [[nodiscard]] constexpr bool is_window() const { return kind >= KeyKind::kWindowType1; }

  [[nodiscard]] constexpr bool is_sound() const {
    const auto is_page = [](u32 shift) { return shift >= kMinPageShift && shift <= kMaxPageShift; };
    if (kind > KeyKind::kWindowType2a || (has_dif && (kind != KeyKind::kRegion || levels == 0)))
      return false;
    if (levels == 0) return kind != KeyKind::kFastRegion;
    return levels <= 2 && is_page(page_shift) && (levels == 1 || is_page(table_shift)) &&
           (!zero_based || origin >> page_shift == 0);
  }

  /// The layout in a TID's context, which is private to the device.
  using D = RegionData;
  static constexpr auto kLayout = host_layout(
      field<32>("key", &D::key), field<16>("pd", &D::pd), nested("access", &D::access),
      field<8>("levels", &D::levels), field<8>("page_shift", &D::page_shift),
      field<8>("table_shift", &D::table_shift), field<8>("zero_based", &D::zero_based),
      field<64>("origin", &D::origin), field<40>("length", &D::length),
      field<64>("pbl_address", &D::pbl_address), field<8>("kind", &D::kind),
      field<8>("binding_allowed", &D::binding_allowed), field<8>("has_dif", &D::has_dif),
      field<64>("dif_error_address", &D::dif_error_address),
      field<64>("dif_runt_address", &D::dif_runt_address));
};

/// What an XRC SRQ has beyond a plain one. It stands in for the QP that a request arrives on.
struct XrcSrqData {
  u16 domain;
  u16 cq;
  bool privileged;  ///< Its WQEs may use the reserved lkey.
};

struct SrqData {
  u64 pbl_address;
  u64 producers_address;
  u16 pages;
  u16 pd;
  u32 limit;  ///< The limit event is raised once, when fewer WQEs than this are left.
  std::optional<XrcSrqData> xrc;
};

/// The part of the QP's state that the requester and the responder need to know.
enum class QpPhase : u8 {
  kReceiving,  ///< RTR: the first request raises an event.
  kRunning,
  kDraining,           ///< SQD: no new request is started.
  kDrainingAndNotify,  ///< SQD, with an event when the last started request has completed.
};

/// The attributes that can be changed after a requester or a responder has been created.
struct QpAttributes {
  wire::Path path;
  u16 partition_key;
  bool allow_read;
  bool allow_write;
  u8 max_reads;  ///< ORD for a requester, IRD for a responder.
  u8 retry_count;
  u8 rnr_retry_count;
  u8 rnr_timer;
  u32 ack_timeout_ms;  ///< 0 disables the timeout.
  bool allow_atomic;
  bool use_credits;
  QpPhase phase;
  bool refuse_flush;  ///< Refuse both FLUSH and ATOMIC WRITE.
  /// Those that both ends have agreed on. They are set when the half is created, and stay.
  wire::Extensions extensions;
};

/// One half of a QP: its requester or its responder.
struct CreateQpData {
  u64 handle;
  u64 async_handle;
  u64 pbl_address;
  u16 pages;
  u16 pd;
  u16 dpi;
  u16 cq;
  u16 mtu;
  bool signal_all;
  u32 remote_qp;
  u32 first_psn;
  QpAttributes attributes;
  bool privileged;  ///< The QP may use the reserved lkey and fast registration.
  bool uses_srq;
  u16 srq;
  u8 max_sges;
  u8 statistics_queue;
  /// An XRC QP has only one half. The initiator is a requester. The target is a responder that
  /// has a domain in place of a ring, a PD and a CQ.
  bool is_xrc;
  u16 xrc_domain;

  [[nodiscard]] constexpr wire::Service service() const {
    return is_xrc ? wire::Service::kXrc : wire::Service::kRc;
  }
};

struct CreatedHalf {
  u32 icid;
  CreateQpData data;

  [[nodiscard]] constexpr bool is_xrc_target() const {
    return data.is_xrc && !is_requester(static_cast<u16>(icid));
  }
};

// In these functions, `data` is the memory at the ramrod's data address.

/// Returns nothing unless the ramrod is a CREATE_QP whose data makes sense.
std::vector<CreatedHalf> halves_created_by(const Ramrod& ramrod, ByteView data);
/// Returns the icids that a DESTROY_QP frees, and nothing for another ramrod.
std::vector<u32> halves_destroyed_by(const Ramrod& ramrod);
/// Returns the TID or the SRQ's id for ramrods of those objects, and otherwise the cid.
u32 object_number_in(RamrodId id, u32 cid, ByteView data);
/// Returns the data for `undo_of(id)`.
std::vector<u8> undo_data(RamrodId id, ByteView data);

}  // namespace qedsim::hsi
