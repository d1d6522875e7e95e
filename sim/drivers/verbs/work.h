// What is posted to a QP of either kind.
#pragma once

#include "hal/hsi/wqe.h"
#include "sim/drivers/verbs/completion_queue.h"

namespace qedsim::verbs {

class AddressHandle;

enum class Opcode : u8 { kSend, kWrite, kRead, kFetchAdd, kCompareSwap, kAtomicWrite, kFlush };

struct Destination {
  const AddressHandle* address;
  u32 qp_number;
  u32 queue_key;
};

struct SendWork {
  u64 id = 0;
  Opcode opcode = Opcode::kSend;
  /// For an atomic: the 8 bytes that get what it found, in the host's order.
  std::span<const hsi::Sge> local;
  /// For all but a send. Only a flush uses its length.
  hsi::Sge remote{};
  /// Copied into the WQE, in place of `local`.
  std::optional<ByteView> inline_data;
  std::optional<u32> immediate;
  bool signalled = true;
  bool solicited = false;
  /// Wait for earlier reads and atomics to complete.
  bool fenced = false;
  /// For a send: the peer's key that it takes away.
  std::optional<u32> invalidate;
  /// For a read: take the key of the first local SGE away afterwards.
  bool invalidate_local = false;
  /// Sets DIF_ON_HOST, with these DIF flags: the local SGEs must then lie in regions with DIF.
  std::optional<u8> dif_flags;
  hsi::AtomicElement atomic{};
  wire::Feth flush{wire::Feth::Scope::kRange, wire::Feth::kGlobalVisibility};
  /// For a UD QP; by default the peer that it was connected to.
  std::optional<Destination> destination;
};

struct ConnectOptions {
  u16 mtu = 1024;
  u32 ack_timeout_ms = 64;
  u8 retry_count = 7;
  u8 rnr_retry_count = 7;  ///< 7 is without limit.
  u8 rnr_timer = 1;        ///< 10 us.
  u8 outbound_reads = hsi::kMaxOutboundReads;
  u8 inbound_reads = hsi::kMaxInboundReads;
  bool use_credits = true;
  /// What the peer may do, as far as its keys allow.
  bool allow_read = true;
  bool allow_write = true;
  bool allow_atomic = true;
  /// FLUSH and ATOMIC WRITE, in both directions.
  bool allow_flush = true;
  u8 priority = 0;
  /// If the device has DCQCN on. Without it, switches do not mark this end's packets.
  bool ecn_capable = true;
  /// Each end's first PSN is the one that it expects, not the one that it sends. That is how Linux
  /// reads the Starting PSN of a REQ or a REP.
  bool receiver_picks_psn = false;
};

inline constexpr u8 kHopLimit = 64;

/// A port of its own for each QP lets switches spread connections over paths.
constexpr u16 udp_port_of(u32 qp_number) {
  constexpr u16 kFirstDynamicPort = 0xc000;
  return kFirstDynamicPort | hsi::qp_index_of(static_cast<u16>(qp_number));
}

/// Each throws an Error if the list or the depth is beyond the device.
hsi::SgeList list_of(std::span<const hsi::Sge> sges);
u32 checked_depth(u32 requests);

/// What RC and UD QPs have in common.
class AnyQp {
 public:
  AnyQp() = default;
  AnyQp(const AnyQp&) = delete;
  AnyQp& operator=(const AnyQp&) = delete;
  virtual ~AnyQp() = default;

  [[nodiscard]] virtual Endpoint endpoint() const = 0;
  virtual void connect(const Endpoint& peer, const ConnectOptions& options) = 0;

  // Each throws an Error, and posts nothing, if the queue is full or the request is impossible.
  virtual void post_send(const SendWork& work) = 0;
  virtual void post_receive(u64 id, std::span<const hsi::Sge> sges) = 0;

  [[nodiscard]] u16 icid() const { return static_cast<u16>(endpoint().qp_number); }
};

}  // namespace qedsim::verbs
