// The InfiniBand transport headers (IBTA vol. 1, 9.2 and 9.3).
#pragma once

#include "hal/base/layout.h"
#include "hal/wire/roce/extensions.h"

namespace qedsim::wire {

/// The upper three bits of an opcode. IBTA leaves 6 and 7 to manufacturers, and `kFeedback` is
/// qedsim's own.
enum class Service : u8 { kRc = 0, kUc = 1, kRd = 2, kUd = 3, kCnp = 4, kXrc = 5, kFeedback = 6 };

/// XRC has RC's operations, PSNs and acknowledgements.
constexpr bool is_reliable_connection(Service service) {
  return service == Service::kRc || service == Service::kXrc;
}

/// Whether a packet only reports congestion, and so has no operation and no PSN.
constexpr bool is_notification(Service service) {
  return service == Service::kCnp || service == Service::kFeedback;
}

/// The lower five bits of an opcode.
enum class Operation : u8 {
  kSendFirst = 0x00,
  kSendMiddle = 0x01,
  kSendLast = 0x02,
  kSendLastWithImmediate = 0x03,
  kSendOnly = 0x04,
  kSendOnlyWithImmediate = 0x05,
  kRdmaWriteFirst = 0x06,
  kRdmaWriteMiddle = 0x07,
  kRdmaWriteLast = 0x08,
  kRdmaWriteLastWithImmediate = 0x09,
  kRdmaWriteOnly = 0x0a,
  kRdmaWriteOnlyWithImmediate = 0x0b,
  kRdmaReadRequest = 0x0c,
  kRdmaReadResponseFirst = 0x0d,
  kRdmaReadResponseMiddle = 0x0e,
  kRdmaReadResponseLast = 0x0f,
  kRdmaReadResponseOnly = 0x10,
  kAcknowledge = 0x11,
  kAtomicAcknowledge = 0x12,
  kCompareSwap = 0x13,
  kFetchAdd = 0x14,
  kSendLastWithInvalidate = 0x16,
  kSendOnlyWithInvalidate = 0x17,
  kFlush = 0x1c,
  kAtomicWrite = 0x1d,
};

inline constexpr u16 kDefaultPartitionKey = 0xffff;

/// Base Transport Header.
struct Bth {
  Service service;
  Operation operation;
  bool solicited;
  bool migrated;
  u8 pad;  ///< Zero bytes after the payload that make it a multiple of 4.
  u8 version;
  u16 partition_key = kDefaultPartitionKey;
  bool forward_congestion;
  bool backward_congestion;
  u32 destination_qp;
  bool ack_request;
  // IBTA reserves the bits of these three. See extensions.h and selective.h.
  bool repair;
  u8 round;
  u8 own_headers;
  u32 psn;

  [[nodiscard]] constexpr bool has(u8 own_header) const { return (own_headers & own_header) != 0; }
  [[nodiscard]] constexpr bool is_selective() const { return has(own_header::kSelective); }
  constexpr void mark_selective(u8 in_round, bool is_repair) {
    own_headers |= own_header::kSelective;
    round = in_round;
    repair = is_repair;
  }

  static constexpr auto kLayout = wire_layout(
      field<3>("service", &Bth::service), field<5>("operation", &Bth::operation),
      field<1>("solicited", &Bth::solicited), field<1>("migrated", &Bth::migrated),
      field<2>("pad", &Bth::pad), field<4>("version", &Bth::version),
      field<16>("pkey", &Bth::partition_key), field<1>("fecn", &Bth::forward_congestion),
      field<1>("becn", &Bth::backward_congestion), reserved<6>(),
      field<24>("qp", &Bth::destination_qp), field<1>("ack_request", &Bth::ack_request),
      field<1>("repair", &Bth::repair), field<3>("round", &Bth::round),
      field<3>("own_headers", &Bth::own_headers), field<24>("psn", &Bth::psn));
};

/// Datagram Extended Transport Header.
struct Deth {
  u32 queue_key;
  u32 source_qp;

  static constexpr auto kLayout = wire_layout(field<32>("qkey", &Deth::queue_key), reserved<8>(),
                                              field<24>("source_qp", &Deth::source_qp));
};

/// XRC Extended Transport Header. Every packet of an XRC request has one, and no response does.
struct Xrceth {
  static constexpr u32 kMaxSrq = 0xffffff;

  u32 srq;

  static constexpr auto kLayout = wire_layout(reserved<8>(), field<24>("srq", &Xrceth::srq));
};

/// RDMA Extended Transport Header.
struct Reth {
  u64 address;
  u32 key;
  u32 length;

  static constexpr auto kLayout =
      wire_layout(field<64>("address", &Reth::address), field<32>("rkey", &Reth::key),
                  field<32>("length", &Reth::length));
};

/// Flush Extended Transport Header (annex A19).
struct Feth {
  enum class Scope : u8 { kRange, kRegion };
  static constexpr u8 kGlobalVisibility = 1;
  static constexpr u8 kPersistence = 2;

  Scope scope;
  u8 placement;  ///< `kGlobalVisibility`, `kPersistence` or both.

  static constexpr auto kLayout = wire_layout(reserved<26>(), field<2>("scope", &Feth::scope),
                                              field<4>("placement", &Feth::placement));
};

/// The size and the alignment of the operand of an atomic or an ATOMIC WRITE.
inline constexpr u32 kAtomicBytes = 8;

struct AtomicEth {
  u64 address;
  u32 key;
  u64 swap_or_add;
  u64 compare;

  using H = AtomicEth;
  static constexpr auto kLayout =
      wire_layout(field<64>("address", &H::address), field<32>("rkey", &H::key),
                  field<64>("swap_or_add", &H::swap_or_add), field<64>("compare", &H::compare));
};

enum class AckKind : u8 { kAck = 0, kRnrNak = 1, kNak = 3 };
enum class NakCode : u8 { kSequence, kInvalidRequest, kRemoteAccess, kRemoteOperation };

/// The credit count that a responder sends if it does not use end-to-end credits.
inline constexpr u8 kNoCreditCount = 0x1f;

/// ACK Extended Transport Header.
struct Aeth {
  AckKind kind;
  u8 code;  ///< Credit count, RNR timer or NAK code, according to `kind`.
  u32 msn;

  static constexpr auto kLayout =
      wire_layout(reserved<1>(), field<2>("kind", &Aeth::kind), field<5>("code", &Aeth::code),
                  field<24>("msn", &Aeth::msn));
};

struct AtomicAckEth {
  u64 original;

  static constexpr auto kLayout = wire_layout(field<64>("original", &AtomicAckEth::original));
};

struct ImmDt {
  u32 value;

  static constexpr auto kLayout = wire_layout(field<32>("immediate", &ImmDt::value));
};

/// Invalidate Extended Transport Header.
struct Ieth {
  u32 key;

  static constexpr auto kLayout = wire_layout(field<32>("invalidate_rkey", &Ieth::key));
};

}  // namespace qedsim::wire
