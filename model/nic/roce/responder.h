#pragma once

#include "model/nic/queues/qp_engine.h"
#include "model/nic/queues/srq.h"
#include "model/transport/rc_responder.h"
#include "model/transport/read_queue.h"

namespace qedsim::nic {

/// Executes incoming requests, runs the receive queues, and answers READs a packet a cycle.
/// responder_states.cpp takes a request through its states; responder.cpp has the rest.
class Responder : public QpEngine {
 public:
  /// ACKs that may be on their way to the wire without a turn. Beyond that, as when the port is
  /// paused, a QP keeps its latest answer and asks for a turn, so that receiving never waits for
  /// sending.
  static constexpr u32 kUnscheduledAcks = 64;

  Responder(const sc_core::sc_module_name& name, ClockDomain& domain, ContextMemory& contexts);

  Input<std::monostate> acks_sent{this, "in_ack_sent"};
  Output<u16> srq_requests{this};
  Input<Srq::Claim> srq_claims{this, "in_srq_claim"};
  /// What each atomic found.
  Input<u64> originals{this, "in_original"};
  Input<DrainRequest> drain_requests{this, "in_drain_request"};

 private:
  using State = transport::ResponderState;
  using Request = transport::Request;

  struct Context {
    HalfContext half;
    transport::RcResponder rc;
    /// Where the open message goes: its RETH, or its receive WQE.
    hsi::SgeList target;
    u64 receive_position;
    u64 srq_request_id;
    u16 srq_pd;
    u16 receives_posted;
    u16 receives_completed;
    /// The size of the receive WQE that the open message has claimed; 0 if it has none.
    u8 claimed_elements;
    bool has_reads;
    bool has_heard;
    /// An answer that must wait for a turn.
    std::optional<transport::Answer> deferred;
  };

  void step(Cycle now) override;
  std::optional<Event> take_own_event() override;
  bool handle(Event& event) override;
  bool wants_turn() override;
  QpTrail::Progress progress() override;

  bool on_doorbell(Context& qp, const QueueDoorbell& doorbell);
  bool on_packet(Context& qp, Arrival& packet);
  bool on_turn(Context& qp, const Turn& turn);
  bool on_control(Context& qp, const platform::control::Half& control);

  // Each returns the next state: its own while it waits, and `kNone` at the end.
  State advance(State state, Context& qp, Arrival& packet);
  State check_resource(Context& qp, const Request& request);
  State claim_receive(Context& qp, const Request& request);
  State claim_shared_receive(Context& qp, const Request& request);
  State check_key(const Context& qp, const Request& request);
  State execute(Context& qp, Arrival& packet);
  State reply_to_atomic(Context& qp, const Request& request);
  State complete(Context& qp, const Request& request);
  State on_duplicate(Context& qp, const Request& request);
  void refuse(Context& qp, State error, transport::Psn psn);

  void enter(State state);
  [[gnu::cold]] void log_state();
  [[gnu::always_inline]] inline transport::ResponderResources resources_of(const Context& qp);
  void owe_response(Context& qp, const Request& request, bool is_replay,
                    std::optional<u64> original = {});
  bool send_read_response(Context& qp, const Turn& turn);
  void answer(Context& qp, const transport::Answer& answer, WorkPtr carrier = nullptr);
  void build_answer(const Context& qp, Work& carrier, transport::Answer answer);
  static u8 credit_code(const Context& qp);
  Completion complete_receive(Context& qp, hsi::ResponderCqe cqe);
  void complete_receive_with(Context& qp, hsi::ResponderStatus status);
  void refuse_failed_transfer(Context& qp, u16 low_psn_bits);
  void fail(Context& qp, hsi::ResponderStatus status, hsi::AsyncEvent event);
  void flush(Context& qp);
  void forget_reads(Context& qp);
  void request_wqe(const Context& qp, bool is_hint);

  /// Each QP's READs, and the results of its last atomics, stay on chip.
  std::unordered_map<u16, transport::ReadQueue> reads_;
  u32 unscheduled_acks_ = 0;

  // Of the request in hand.
  State waits_in_ = State::kNone;
  bool has_asked_ = false;  ///< The block that it waits for has been asked.
  WorkPtr placement_;
  u32 message_bytes_ = 0;

  Counter packets_{this, "packets", "Request packets executed"};
  Counter data_packets_{this, "data_packets",
                        "Response packets other than ACKs, resent ones included"};
  Counter retransmits_{this, "retransmits", "Response packets sent for a repeated request"};
  Counter acks_{this, "acks", "ACKs sent"};
  Counter naks_{this, "naks", "NAKs sent, other than for RNR"};
  Counter rnr_naks_{this, "rnr_naks", "NAKs sent for want of a receive WQE"};
  Traced<State> state_{this, "state", "The state that a request waits in, or the last one entered"};
  /// Most states take no time, so each has a counter, which is a pulse in waveforms.
  Component states_{this, "states"};
  std::vector<std::optional<Counter>> visits_;  ///< By state.
};

}  // namespace qedsim::nic
