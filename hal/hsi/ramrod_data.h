// The data that ramrods point to. `CnqEntry` and `CreateCqData` follow the vendor's layouts. The
// other layouts are the model's own, because the vendor's change with its firmware and only ecore
// sees them.
#pragma once

#include "hal/hsi/limiter_data.h"
#include "hal/hsi/limits.h"
#include "hal/hsi/wqe_elements.h"
#include "hal/wire/roce/roce.h"

namespace qedsim::hsi {

/// The data of a FUNC_INIT ramrod. A CnqEntry follows for each of the `cnqs`.
struct FunctionInitData {
  wire::MacAddress mac;
  u16 ethernet_mtu;
  u8 cnqs;
  bool narrow_cq_doorbells;
  u8 datagram_queue;  ///< The LL2 queue that takes UD packets.
  bool sends_cnps;
  u32 cnp_interval_us;
  bool is_iwarp;

  using D = FunctionInitData;
  static constexpr auto kLayout = host_layout(
      field<48>("mac", &D::mac), field<16>("ethernet_mtu", &D::ethernet_mtu),
      field<8>("cnqs", &D::cnqs), field<8>("narrow_cq_doorbells", &D::narrow_cq_doorbells),
      field<8>("datagram_queue", &D::datagram_queue), field<1>("sends_cnps", &D::sends_cnps),
      field<1>("is_iwarp", &D::is_iwarp), reserved<6>(),
      field<32>("cnp_interval_us", &D::cnp_interval_us));
};

struct CnqEntry {
  u16 status_block;
  u8 status_index;
  u8 pages;
  u64 pbl_address;
  u16 queue_zone;

  using D = CnqEntry;
  static constexpr auto kLayout = host_layout(
      field<16>("status_block", &D::status_block), field<8>("status_index", &D::status_index),
      field<8>("pages", &D::pages), reserved<32>(), field<64>("pbl_address", &D::pbl_address),
      field<16>("queue_zone", &D::queue_zone), reserved<48>());
};

enum class KeyKind : u8 {
  kRegion,
  /// WQEs may invalidate and re-register the region. With a length of 0 it starts free.
  kFastRegion,
  kWindowType1,
  kWindowType2a,
};

/// The data of a REGISTER_MR ramrod. DEREGISTER_MR uses only the key.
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

/// The data of a CREATE_CQ or RESIZE_CQ ramrod. RESIZE_CQ uses only the ring and its size.
struct CreateCqData {
  u64 handle;
  u64 pbl_address;
  u32 max_cqes;
  u16 pages;
  u16 dpi;
  bool two_level;
  u8 cnq;
  u8 pbl_page_shift;
  bool toggle;
  u16 interrupt_timeout_us;

  using D = CreateCqData;
  static constexpr auto kLayout = host_layout(
      field<64>("handle", &D::handle), field<64>("pbl_address", &D::pbl_address),
      field<32>("max_cqes", &D::max_cqes), field<16>("pages", &D::pages), field<16>("dpi", &D::dpi),
      field<8>("two_level", &D::two_level), field<8>("cnq", &D::cnq),
      field<8>("pbl_page_shift", &D::pbl_page_shift), field<8>("toggle", &D::toggle),
      field<16>("interrupt_timeout_us", &D::interrupt_timeout_us), reserved<16>());
};

/// The data of a CREATE_SRQ or MODIFY_SRQ ramrod. MODIFY_SRQ uses only the limit.
struct SrqData {
  u64 pbl_address;
  u64 producers_address;
  u16 pages;
  u16 pd;
  u32 limit;  ///< The limit event is raised once, when fewer WQEs than this are left.

  using D = SrqData;
  static constexpr auto kLayout = host_layout(
      field<64>("pbl_address", &D::pbl_address),
      field<64>("producers_address", &D::producers_address), field<16>("pages", &D::pages),
      field<16>("pd", &D::pd), field<32>("limit", &D::limit));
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

  using A = QpAttributes;
  static constexpr auto kLayout = host_layout(
      nested("path", &A::path), field<16>("pkey", &A::partition_key),
      field<1>("allow_read", &A::allow_read), field<1>("allow_write", &A::allow_write),
      field<3>("retry_count", &A::retry_count), field<3>("rnr_retry_count", &A::rnr_retry_count),
      field<5>("rnr_timer", &A::rnr_timer), field<1>("allow_atomic", &A::allow_atomic),
      field<1>("use_credits", &A::use_credits), field<1>("refuse_flush", &A::refuse_flush),
      field<8>("phase", &A::phase), field<8>("max_reads", &A::max_reads),
      field<32>("ack_timeout_ms", &A::ack_timeout_ms));
};

/// The data of a CREATE_QP ramrod, which creates the requester or the responder that its cid names.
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

  using D = CreateQpData;
  static constexpr auto kLayout = host_layout(
      field<64>("handle", &D::handle), field<64>("async_handle", &D::async_handle),
      field<64>("pbl_address", &D::pbl_address), field<16>("pages", &D::pages),
      field<16>("pd", &D::pd), field<16>("dpi", &D::dpi), field<16>("cq", &D::cq),
      field<16>("mtu", &D::mtu), field<8>("signal_all", &D::signal_all),
      field<24>("remote_qp", &D::remote_qp), field<24>("first_psn", &D::first_psn),
      nested("attributes", &D::attributes), field<8>("privileged", &D::privileged),
      field<8>("uses_srq", &D::uses_srq), field<16>("srq", &D::srq),
      field<8>("max_sges", &D::max_sges), field<8>("statistics_queue", &D::statistics_queue));
};

struct ModifyQpData {
  enum class Action : u8 {
    kUpdate,
    kFailQp,
    kFailHalf,  ///< Flush this half, and leave the other running.
  };

  Action action;
  QpAttributes attributes;

  static constexpr auto kLayout = host_layout(field<8>("action", &ModifyQpData::action),
                                              nested("attributes", &ModifyQpData::attributes));
};

/// The sent and received counts are per statistics queue, and the rest are per function. Each
/// counter wraps at its width.
struct Statistics {
  u64 sent_bytes;
  u64 sent_packets;
  u64 received_bytes;
  u64 received_packets;
  u32 icrc_errors;
  u32 retransmit_events;
  u32 bad_partition_keys;
  u16 silent_drops;
  u16 rnr_naks_sent;
  u64 fast_retransmits;  ///< The last three counters are used only on iWARP.
  u64 slow_starts;
  u64 unaligned_fpdus;

  using S = Statistics;
  static constexpr auto kLayout = host_layout(
      field<64>("sent_bytes", &S::sent_bytes), field<64>("sent_packets", &S::sent_packets),
      field<64>("received_bytes", &S::received_bytes),
      field<64>("received_packets", &S::received_packets),
      field<32>("icrc_errors", &S::icrc_errors),
      field<32>("retransmit_events", &S::retransmit_events),
      field<32>("bad_partition_keys", &S::bad_partition_keys),
      field<16>("silent_drops", &S::silent_drops), field<16>("rnr_naks_sent", &S::rnr_naks_sent),
      field<64>("fast_retransmits", &S::fast_retransmits),
      field<64>("slow_starts", &S::slow_starts), field<64>("unaligned_fpdus", &S::unaligned_fpdus));

  constexpr void operator+=(const Statistics& other) {
    kLayout.fields.each([&](auto field) { this->*field.member += other.*field.member; });
  }
};

/// The output of a ramrod that returns more than a result code. The firmware writes it to the
/// ramrod's data address.
struct RamrodOutput {
  u32 psn;  ///< QUERY_QP sets `psn`, `in_error` and `draining`.
  bool in_error;
  bool draining;
  bool port_is_up;    ///< Set by FUNC_INIT.
  u16 notifications;  ///< Set by DESTROY_CQ.
  u32 produced;       ///< RESIZE_CQ sets `produced` and `consumed`.
  u32 consumed;
  Statistics statistics;

  /// A RoCE function leaves out iWARP's statistics, which come last.
  static constexpr u32 kIwarpOnlyBytes = 3 * sizeof(u64);

  using O = RamrodOutput;
  static constexpr auto kLayout = host_layout(
      field<24>("psn", &O::psn), field<8>("in_error", &O::in_error),
      field<8>("draining", &O::draining), field<8>("port_is_up", &O::port_is_up),
      field<16>("notifications", &O::notifications), field<32>("produced", &O::produced),
      field<32>("consumed", &O::consumed), nested("statistics", &O::statistics));
};

}  // namespace qedsim::hsi
