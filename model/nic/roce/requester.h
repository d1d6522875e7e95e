#pragma once

#include "model/nic/queues/send_queue.h"
#include "model/nic/roce/rc_engine.h"
#include "model/nic/roce/requester_params.h"
#include "model/nic/roce/selective_params.h"
#include "model/nic/roce/timers.h"
#include "model/nic/waits_for.h"
#include "model/transport/loss_recovery.h"
#include "model/transport/peer_wait.h"

namespace qedsim::nic {

/// RoCE's transport for the send queue: cuts requests into packets, one a cycle, takes their ACKs
/// and responses, and runs the ACK and RNR timers. requester_send.cpp sends,
/// requester_selective.cpp has what only selective repeat needs, and requester.cpp does the rest.
class Requester final : public RcEngine, SendQueue::Transport {
 public:
  struct Counters {
    Component* owner;
    Counter data_packets{owner, "data_packets", "SEND and WRITE packets, resent ones included"};
    Counter read_requests{owner, "read_requests",
                          "READ, atomic and FLUSH requests, resent ones included"};
    Counter retransmits{owner, "retransmits", "Packets sent again"};
    Counter repair_requests{owner, "repair_requests",
                            "Selective repeat: requests for lost responses, which are no resends"};
    Counter acks{owner, "acks", "ACKs and NAKs received"};
    Counter retries{owner, "retries",
                    "Times that a QP decided to resend, for a NAK, a gap or a timeout"};
    Counter timeouts{owner, "timeouts", "ACK timeouts"};
    Counter stale_responses{owner, "stale_responses", "Responses that were not the one due"};
  };

  Requester(const sc_core::sc_module_name& name, ClockDomain& domain, const RequesterParams& params,
            ContextMemory& memory);

  void equip_for_selective_repeat(const SelectiveParams& params) {
    selective_window_ = *params.window;
  }

  SendQueue sq{*this, *this, "in_doorbell", "in_wqe"};
  Output<Timers::Setting> timer_settings{this};
  Input<Timers::Expiry> timer_expiries{this, "in_timer"};
  Output<DmaDrainRequest> drain_requests{this};
  Input<Departure> departures{this, "in_departure"};
  Input<Origin> resends_read{this, "in_resend_read"};

 private:
  struct Context {
    Half half;
    SendQueue::Context sq;
    transport::RequestShape shape;  ///< Of the request at the send queue's cursor.
    /// When the ACK timeout or the RNR delay ends, and what the timer is set to; 0 for neither.
    /// Progress only moves the deadline, and the timer is set again when it runs out early.
    Cycle deadline;
    Cycle timer;
    bool in_rnr_delay;
    bool has_announced_drained;
    /// If not OK, the payload of request number `failed_request` could not be moved. That is
    /// reported when the requests before it have had the answers that are still due.
    hsi::RequesterStatus payload_failure;
    u16 failed_request;
    /// It comes last, since only selective repeat reaches into the context's extension.
    transport::RecoveringRequester rc;
  };

  /// A request that awaits its responses.
  struct Read {
    SendQueue::Sink sink;
    transport::Psn first_psn;
    bool is_atomic;
    u32 placed = 0;  ///< Selective repeat: how many of its responses have come.
  };

  /// A resent packet whose payload `gather` has yet to read.
  struct UnreadResend {
    u16 icid;
    transport::Psn last_of_request;
  };

  /// The state of a QP that stays on chip. A departure updates it without taking the context.
  struct OnChip {
    transport::PeerWait wait;
    Ring<Read> reads;
    u32 answered_reads = 0;  ///< Selective repeat: those that only await earlier requests.
    Cycle asked =
        0;  ///< Selective repeat: when the latest packet that asks for an answer was built.
  };

  void step(Cycle now) override;
  void show_state(Fields& field) const override;
  void open_context() override;
  void settle() override;
  bool own_outputs_ready() override { return marks.has_credit() && timer_settings.has_credit(); }
  [[nodiscard]] WaitsFor handler_waits_for() const override {
    return awaits_resend_ ? WaitsFor::kPayload : WaitsFor::kNothing;
  }
  QpTrail::Status status() const override;
  OnChip& on_chip() { return on_chip_[hsi::qp_index_of(icid())]; }

  [[nodiscard]] bool is_selective() const { return qp_->rc.is_selective(); }

  Progress on(const auto& queue_event) { return sq.on(queue_event); }
  Progress on(const Turn& turn) { return wants_turn() ? sq.take_turn(turn) : Progress::kDone; }
  Progress on(const Arrival& packet);
  Progress on(const Timers::Expiry& expiry);
  Progress on(const platform::control::Half& order);

  [[nodiscard]] bool overtakes_resend(const wire::TransportHeaders& answer) const;
  void take_ack(const Arrival& packet);
  Progress take_response(const Arrival& packet);
  void place(const Arrival& packet, u32 index, transport::Reaction& reaction);
  [[nodiscard]] u32 responses_of(const Read& read) const {
    return transport::packets_for(static_cast<u32>(read.sink.sges.total_length()), mtu());
  }
  /// `index` is the response's number within its READ.
  [[nodiscard]] bool has_right_payload(const Read& read, const Arrival& packet, u32 index) const;
  void write_response(const Read& read, const Arrival& packet, u32 index);
  void react(const transport::Reaction& reaction);
  void abort(const platform::Incident& cause);
  void fail(hsi::RequesterStatus status);
  void settle_timer();
  Cycle timeout_due();
  [[nodiscard]] Cycle ack_timeout() const;
  [[nodiscard]] transport::RetryLimits retry_limits() const;

  // requester_send.cpp
  bool wants_turn() override;
  [[nodiscard]] bool is_sending() const override { return is_ready(); }
  [[nodiscard]] bool loops_back() const override { return peer_is_this_port(); }
  bool accept_request() override;
  Progress send_request(const Turn& turn) override;
  [[nodiscard]] wire::TransportHeaders headers_for(const transport::PacketPlan& plan) const;
  /// `number` is that of the request whose keys have just been checked.
  void send_packet(wire::TransportHeaders& headers, const transport::PacketPlan& plan, u16 number);
  void advance_past_key_operation() override { react(qp_->rc.pass_local(sq.state(), qp_->shape)); }
  void request_dma_drain() override { drain_requests.push({icid()}); }

  // requester_selective.cpp
  Progress send_selectively(const Turn& turn);
  Progress take_selective_response(const Arrival& packet);
  std::optional<hsi::RequesterStatus> place_selectively(const Arrival& packet);
  void count_responses(Read& read, u32 placed);
  /// The ORD, plus the READs that no longer count against it.
  u32 selective_max_reads();
  bool yields_to_later_read(u32 number, u32 index);
  transport::SelectiveRequester::Patience patience();
  /// 0 for none.
  Cycle selective_deadline();
  void on_selective_alarm();

  // requester_causes.cpp
  [[gnu::cold]] void explain(hsi::RequesterStatus failure);
  std::optional<transport::Psn> foreign_psn_of_peer();

  const RequesterParams& params_;
  u32 selective_window_ = wire::kSelectiveWindow;
  ContextMemory& context_memory_;
  Ring<Event<QueueDoorbell, FetchedWqe, DmaDrained, Timers::Expiry, Arrival>> events_;
  Context* qp_ = nullptr;
  std::vector<OnChip> on_chip_;       ///< By QP.
  bool has_accepted_packet_ = false;  ///< The current response is waiting for its key check.
  Ring<UnreadResend> unread_resends_;
  bool awaits_resend_ = false;

  Counters counters_{this};
  Traced<u32, 24> psn_{this, "psn", "The PSN of the last packet sent"};
};

}  // namespace qedsim::nic
