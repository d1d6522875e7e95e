// The responder of a reliable connection (IBTA vol. 1, 9.7.4): what makes a request invalid, and
// how each error is answered. It is plain data, so that it can be stored in a QP context.
#pragma once

#include "hal/hsi/cqe.h"
#include "hal/hsi/slow_path.h"
#include "hal/hsi/wqe.h"
#include "hal/wire/roce/roce.h"
#include "model/transport/go_back_n.h"
#include "model/transport/psn.h"

namespace qedsim::transport {

/// `model/nic/roce/responder_states.cpp` has every transition between these.
enum class ResponderState : u8 {
  kNone,
  kGetReq,
  // The checks, in order.
  kChkPsn,
  kChkOpSeq,
  kChkOpValid,
  kChkXrceth,
  kChkResource,
  kChkLength,
  kChkRkey,
  // The states that execute a request.
  kExecute,
  kReadReply,
  kAtomicReply,
  kAtomicWriteReply,
  kProcessFlush,
  kComplete,
  kAcknowledge,
  kDuplicateRequest,
  // The errors. A final C in a name is error class C of IBTA vol. 1, 9.9.3.1.
  kErrMalformedWqe,
  kErrUnsupportedOpcode,
  kErrMisalignedAtomic,
  kErrPsnOutOfSeq,
  kErrMissingOpcodeFirst,
  kErrMissingOpcodeLastC,
  kErrTooManyRdmaAtmReq,
  kErrRnr,
  kErrRkeyViolation,
  kErrLkeyViolation,
  kErrInvalidateRkey,
  kErrLength,
  kErrCqOverflow,
  kErrInvalidXrceth,
  kErrXrcDomain,
  // The QP enters the error state, or its responder is destroyed.
  kError,
  kReset,
};

struct Request {
  const wire::TransportHeaders& headers;
  u32 payload_bytes;

  [[nodiscard]] Psn psn() const { return {headers.bth.psn}; }
  [[nodiscard]] wire::OperationTraits traits() const { return headers.traits(); }
  /// Whether this packet is the one at which its message claims a receive WQE.
  [[nodiscard]] bool claims_receive() const;
  /// The address, length and rkey from the packet's RETH or AtomicETH, if it has one.
  [[nodiscard]] std::optional<hsi::Sge> range() const;
  /// How many PSNs the packet occupies. A READ occupies one for each response packet.
  [[nodiscard]] u32 psns(u32 mtu) const;
};

/// The operations that the QP allows, and the resources that it has free.
struct ResponderResources {
  bool allow_read;
  bool allow_write;
  bool has_receive;
  bool has_read_slot;
  bool allow_atomic;
  bool refuse_flush;  ///< Refuse both FLUSH and ATOMIC WRITE.
};

/// What an XRC target knows when it checks a packet's XRCETH.
struct XrcResources {
  u16 domain;
  /// The domain of the XRC SRQ that the packet names, if that SRQ exists and is usable.
  std::optional<u16> srq_domain;
  /// The SRQ that the packet before has named, unless it has been destroyed since.
  std::optional<u16> previous_srq;
};

/// An ACK or a NAK.
struct Answer {
  Psn psn;
  wire::Aeth aeth;
};

struct Refusal {
  std::optional<Answer> nak;
  /// Whether the error ends the connection. If so, a receive WQE that the message has claimed
  /// completes with `status`.
  bool fatal = false;
  hsi::ResponderStatus status = hsi::ResponderStatus::kOk;
  hsi::AsyncEvent event = hsi::AsyncEvent::kNone;
};

/// Returns the value that an atomic stores in a word that held `original`.
constexpr u64 atomic_result(wire::Operation operation, const wire::AtomicEth& operands,
                            u64 original) {
  if (operation == wire::Operation::kFetchAdd) return original + operands.swap_or_add;
  return original == operands.compare ? operands.swap_or_add : original;
}

class RcResponder {
 public:
  static RcResponder expecting(Psn first);

  [[nodiscard]] Psn expected() const { return expected_; }
  [[nodiscard]] u32 msn() const { return msn_; }
  /// How many bytes of the message in progress have been placed.
  [[nodiscard]] u32 received() const { return received_; }

  /// The outcome of a check: empty if the request passes, else the state that deals with it.
  using CheckResult = std::optional<ResponderState>;
  [[nodiscard]] CheckResult check_psn(const Request& request) const;
  [[nodiscard]] CheckResult check_opcode_sequence(const Request& request) const;
  static CheckResult check_opcode_allowed(const Request& request,
                                          const ResponderResources& resources);
  static CheckResult check_xrceth(const Request& request, const XrcResources& resources);
  static CheckResult check_resources(const Request& request, const ResponderResources& resources);
  /// `capacity` is the length of the message's range or receive WQE.
  [[nodiscard]] CheckResult check_length(const Request& request, u64 capacity, u32 mtu) const;

  /// Advances the expected PSN and the MSN past a request that has passed every check.
  void execute(const Request& request, u32 mtu);
  /// Advances past `packets` full packets that were placed early, and that end no message.
  void pass_placed(u32 packets, u32 mtu);
  /// Whether a duplicate request may be executed again: its operation must be allowed, and all its
  /// PSNs must have been executed before.
  [[nodiscard]] bool may_replay(const Request& request, const ResponderResources& resources,
                                u32 mtu) const;
  /// Returns an ACK of all executed requests. It is also the answer to a duplicate (C9-105).
  [[nodiscard]] Answer ack() const;
  /// Returns the NAK, completion status and event for the packet at `psn` in error state `error`.
  Refusal refuse(ResponderState error, Psn psn, u8 rnr_timer);

 private:
  Psn expected_;
  u32 msn_;
  u32 received_;
  wire::Message open_;
  GoBackN::Responder recovery_;
};

}  // namespace qedsim::transport
