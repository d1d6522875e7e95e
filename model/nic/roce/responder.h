#pragma once

#include "model/nic/queues/receive_queue.h"
#include "model/nic/roce/rc_engine.h"
#include "model/nic/roce/reorder_buffer.h"
#include "model/nic/roce/selective_params.h"
#include "model/nic/waits_for.h"
#include "model/transport/rc_responder.h"
#include "model/transport/read_queue.h"
#include "model/transport/selective/selective_responder.h"

namespace qedsim::nic {

/// RoCE's transport for the receive queue: checks and executes incoming requests, acknowledges
/// them, and answers READs a packet a cycle. responder_states.cpp takes a request through its
/// states, responder.cpp has the answers and the firmware's orders, responder_selective.cpp
/// takes packets that come out of order, and responder_causes.cpp explains refusals.
class Responder final : public RcEngine {
 public:
  struct Counters {
    explicit Counters(Component* block);

    Component* owner;
    Counter packets{owner, "packets", "Request packets executed"};
    Counter data_packets{owner, "data_packets",
                         "Response packets other than ACKs, resent ones included"};
    Counter retransmits{owner, "retransmits", "Response packets sent for a repeated request"};
    Counter acks{owner, "acks", "ACKs sent"};
    Counter naks{owner, "naks", "NAKs sent, other than for RNR"};
    Counter rnr_naks{owner, "rnr_naks", "NAKs sent for want of a receive WQE"};
    Counter early_packets{owner, "early_packets",
                          "Selective repeat: request packets accepted ahead of a missing one"};
    Counter placed_early{owner, "placed_early",
                         "Selective repeat: early packets whose payload was placed at once"};
    Counter duplicates{owner, "duplicates",
                       "Selective repeat: request packets that had arrived before"};
    Counter dropped_reorder_buffer{
        owner, "dropped_reorder_buffer",
        "Selective repeat: early packets for which the reorder buffer had no room"};
    Counter peak_reorder_bytes{owner, "peak_reorder_bytes",
                               "Selective repeat: the most that the reorder buffer has held"};
    /// Most states take no time, so each has a counter, which waveforms show.
    Component states{owner, "states"};
    std::vector<std::optional<Counter>> visits;  ///< By state.
  };

  /// ACKs that may be on their way to the wire without a turn. Beyond that, as when the port is
  /// paused, a QP keeps its latest answer and asks for a turn, so that receiving never waits for
  /// sending.
  static constexpr u32 kUnscheduledAcks = 64;

  Responder(const sc_core::sc_module_name& name, ClockDomain& domain, ContextMemory& memory);

  void equip_for_selective_repeat(const SelectiveParams& params);

  ReceiveQueue rq{*this, "in_doorbell", "in_wqe"};
  Input<std::monostate> acks_sent{this, "in_ack_sent"};
  /// What each atomic found.
  Input<u64> originals{this, "in_original"};
  Input<DmaDrainRequest> drain_requests{this, "in_drain_request"};

 private:
  using State = transport::ResponderState;
  using Request = transport::Request;
  using CheckResult = transport::RcResponder::CheckResult;

  struct Context {
    Half half;
    ReceiveQueue::Context rq;
    transport::RcResponder rc;
    hsi::Sge range;  ///< The remote range that the open message names, unless it is a SEND.
    bool owes_responses;
    bool has_had_request;
    /// An answer that must wait for a turn.
    std::optional<transport::Answer> deferred;
    bool is_catching_up;  ///< A `CatchUp` is on its way.
    transport::SelectiveResponder selective;
  };
  static_assert(sizeof(Context) <= hsi::kCachedContextBytes);

  /// The responder tells itself that an early packet's turn has come.
  struct CatchUp {
    u16 icid;

    static void fields(auto& event, auto&& field) { show_qp(field, event.icid); }
  };

  /// What the log needs of a QP that may ignore requests. This is not part of the hardware.
  struct Deafness {
    std::optional<Time> destroyed_at;
    std::optional<transport::Psn> last_psn;
    bool has_warned = false;
  };

  void step(Cycle now) override;
  void show_state(Fields& field) const override;
  [[nodiscard]] WaitsFor handler_waits_for() const override;
  void open_context() override;
  bool wants_turn() override { return qp_->owes_responses || qp_->deferred; }
  QpTrail::Status status() const override;
  [[nodiscard]] bool is_selective() const { return attributes().extensions.selective_repeat; }

  Progress on(const QueueDoorbell& doorbell) { return rq.on(doorbell); }
  Progress on(const Turn& turn);
  Progress on(const DmaDrainRequest& request);
  Progress on(const platform::control::Half& order);

  void owe_response(const Request& request, bool is_replay, u16 pd,
                    std::optional<u64> original = {});
  Progress send_response(const Turn& turn);
  void forget_responses();
  void answer(const transport::Answer& answer);
  void answer_in_turn(const transport::Answer& answer);
  PacketPtr build_answer(transport::Answer answer);
  [[nodiscard]] transport::Answer nak(transport::Psn psn, wire::NakCode code) const;
  [[nodiscard]] u8 credit_code() const;
  void refuse_failed_transfer(u16 low_psn_bits);
  void fail(hsi::ResponderStatus status, hsi::AsyncEvent event);

  // responder_states.cpp
  Progress on(const Arrival& packet);
  bool admits(const Arrival& packet);
  Progress pass_through_states(const Arrival& packet);
  /// Does the work of one state, and returns the next: the same one while it has to wait, and
  /// `kNone` at the end. The functions below that return a state do likewise.
  [[gnu::always_inline]] inline State advance(State state, const Arrival& packet);
  State check_xrceth(const Request& request);
  [[nodiscard]] CheckResult judge_xrceth(const Request& request, const Srq::Claim& found) const;
  State claim_receive();
  State check_key(const Request& request);
  State execute(const Arrival& packet);
  State reply_to_atomic(const Request& request);
  State complete(const Request& request);
  State on_duplicate(const Request& request);
  State replay(const Request& request);
  void refuse(State error, transport::Psn psn, const Request* request = nullptr);
  [[gnu::always_inline]] void enter(State state) {
    state_ = state;
    ++*counters_.visits[static_cast<u8>(state)];
    if (may_log(LogLevel::kTrace)) log_state();
  }
  [[gnu::cold]] void log_state();
  [[gnu::always_inline]] inline transport::ResponderResources resources();

  // responder_selective.cpp
  Progress take_selectively(const Arrival& packet);
  Progress take_in_turn(const Arrival& packet);
  Progress take_early(const Arrival& packet);
  std::optional<u32> bytes_to_place_early(const Request& request);
  Progress on(const CatchUp& event);
  void catch_up();
  PacketPtr build_selective_answer(wire::TransportHeaders& headers);

  // responder_causes.cpp
  /// Returns an empty text if there is nothing to add to the error's name.
  [[nodiscard]] std::string cause_of(State error, const Request& request) const;
  [[nodiscard]] std::string cause_of_length_error(const Request& request) const;
  [[gnu::cold]] void note_ignored(const Arrival& packet);
  [[nodiscard]] std::string cause_of_deafness(const Arrival& packet,
                                              const Deafness& deafness) const;

  Output<CatchUp> to_self_{this};
  Input<CatchUp> catch_ups_{this, "in_catch_up"};
  Ring<Event<QueueDoorbell, DmaDrainRequest, Arrival, CatchUp>> events_;
  Context* qp_ = nullptr;
  /// The responses that each QP owes, and the results of its last atomics, stay on chip.
  std::unordered_map<u16, transport::ReadQueue> reads_;
  ReorderBuffer early_;
  u32 unscheduled_acks_ = 0;
  std::unordered_map<u16, Deafness> deafness_;

  // The state of the current request.
  State waits_in_ = State::kNone;
  bool has_started_atomic_ = false;
  u32 message_bytes_ = 0;
  u32 placed_bytes_ = 0;  ///< The start of its payload, if that was placed when it came early.
  std::optional<transport::SelectiveResponder::Timing> timing_;

  Counters counters_{this};
  Traced<State> state_{this, "state", "The state that a request waits in, or the last one entered"};
};

}  // namespace qedsim::nic
