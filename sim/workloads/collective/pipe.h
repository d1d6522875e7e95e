// The two ends of one QP that carries messages one way, under flow control that is on the wire.
//
// The receiver has a ring of slots, and the sender WRITEs each message into the next. The immediate
// of the WRITE tells the receiver. iWARP has no immediate, so there an empty SEND follows. The
// receiver returns a quarter of the slots at a time with a credit, which is an empty SEND too.
#pragma once

#include "sim/workloads/halves/endpoint.h"

namespace qedsim::sim::collective {

class Pipe {
 public:
  static constexpr u32 kCreditsPerRing = 4;

  /// Both ends must have the same.
  struct Terms {
    u64 messages;  ///< All that it will ever carry.
    /// A multiple of kCreditsPerRing, unless there is one for each message.
    u32 slots;
    u64 slot_bytes;
    bool has_immediate;

    /// The most work requests that either end has outstanding.
    [[nodiscard]] u32 work_requests() const { return 2 * slots + kCreditsPerRing; }
  };

  /// The end has `terms.slots` of the endpoint's slots from `first_slot` on. Its completions have
  /// the given `id`.
  Pipe(Endpoint& endpoint, u64 first_slot, const Terms& terms, bool is_sender, u64 id);

  [[nodiscard]] verbs::QueuePair& qp() const { return *qp_; }
  [[nodiscard]] RemoteBuffers buffers() const { return endpoint_->remote_buffers(first_slot_); }

  /// Takes a completion that has no error. Returns the length of the message that has thereby been
  /// delivered, if one has.
  std::optional<u32> complete(const verbs::Completion& completion);
  /// Whether any send request has yet to complete.
  [[nodiscard]] bool is_busy() const { return !unacknowledged_.empty(); }

  /// Whether the sender has a free slot, or the receiver a message.
  [[nodiscard]] bool is_ready() const;
  /// Where the sender puts its next message, or the receiver finds it.
  [[nodiscard]] ByteSpan next_message(u32 length) const {
    return endpoint_->bytes(slot_of(passed_), length);
  }
  void send(u32 length, const RemoteBuffers& receiver);
  /// The receiver has finished with the message.
  void consume();

 private:
  [[nodiscard]] u64 slot_of(u64 message) const { return first_slot_ + message % terms_.slots; }
  [[nodiscard]] u32 slots_per_credit() const { return terms_.slots / kCreditsPerRing; }
  void return_credits();

  Endpoint* endpoint_;
  u64 first_slot_;
  Terms terms_;
  bool is_sender_;
  u64 id_;
  verbs::QueuePair* qp_;

  /// The messages that this end has sent or consumed.
  u64 passed_ = 0;
  /// The messages that the sender may send, as far as this end knows.
  u64 granted_;
  u64 arrived_ = 0;
  /// The lengths of the sender's messages, or of the receiver's credits, that have not completed.
  Ring<u32> unacknowledged_;
};

}  // namespace qedsim::sim::collective
