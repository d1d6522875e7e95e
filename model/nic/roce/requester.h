#pragma once

#include <deque>

#include "hal/platform/milestones.h"
#include "model/nic/queues/qp_engine.h"
#include "model/nic/roce/timers.h"
#include "model/transport/peer_wait.h"
#include "model/transport/rc_requester.h"

namespace qedsim::nic {

/// Runs the send queues: cuts requests into packets, one a cycle, and takes their answers.
/// requester_send.cpp has the way out, and requester.cpp the rest.
class Requester : public QpEngine {
 public:
  struct Params : ParamGroup {
    using ParamGroup::ParamGroup;
    Param<Count> ack_interval{this,
                              "ack_interval",
                              16,
                              {1, 65536},
                              "Within a message, every this many packets ask for an ACK"};
  };

  Requester(const sc_core::sc_module_name& name, ClockDomain& domain, const Params& params,
            ContextMemory& contexts);

  void observe(platform::MilestoneObserver& observer) { observer_ = &observer; }

  Output<Timers::Setting> timer_settings{this};
  Input<u16> timer_expiries{this, "in_timer"};
  Output<DrainRequest> drain_requests{this};
  Input<Drained> drains{this, "in_drained"};
  Input<Departure> departures{this, "in_departure"};

 private:
  struct Context {
    HalfContext half;
    transport::RcRequester rc;
    /// When the ACK timeout or the RNR delay ends, and what the timer is set to; 0 for neither.
    /// Progress only moves the deadline, and the timer is set again when it runs out early.
    Cycle deadline;
    Cycle timer;
    bool rnr_wait;
    /// A fetch or a drain is under way. Like `scheduled`, this outlasts the QP.
    bool fetching;
    bool has_request;
    /// What is wrong with the request at the cursor. It is reported once all before it complete.
    hsi::RequesterStatus fault;
    /// What has befallen the payload of request number `doomed`, which is reported likewise.
    hsi::RequesterStatus doom;
    u16 doomed;
    bool awaits_drain;
    bool has_told_drained;
    /// Of a key operation, `request` holds only the control word.
    hsi::SendRequest request;
    hsi::KeyOperation key_operation;
  };

  /// A request that draws a response, and where that goes.
  struct Target {
    hsi::SgeList sges;
    transport::Psn first_psn;
    u16 request;
    bool is_atomic;
    bool invalidates;
  };

  /// What stays on chip of each QP. Departures come with no context in hand.
  struct Flight {
    transport::RequestsInFlight requests;
    transport::PeerWait wait;
  };

  void step(Cycle now) override;
  std::optional<Event> take_own_event() override;
  bool own_outputs_ready() override { return timer_settings.has_credit(); }
  bool handle(Event& event) override;
  bool wants_turn() override;
  QpTrail::Progress progress() override;

  bool on(Context& qp, const QueueDoorbell& doorbell);
  bool on(Context& qp, const Turn& turn);
  bool on(Context& qp, const FetchedWqe& wqe);
  bool on(Context& qp, Arrival& packet);
  bool on(Context& qp, const TimerExpiry& expiry);
  bool on(Context& qp, const platform::control::Half& control);
  bool on(Context& qp, const Drained& drained);
  /// Only the responder gets these.
  static bool on(Context& /*qp*/, const DrainRequest& /*request*/) { return true; }

  void fetch_request(Context& qp);
  void take_request(Context& qp, ByteView wqe);
  bool serve_request(Context& qp, const Turn& turn);
  bool operate_on_key(Context& qp);
  void pass_key_operation(Context& qp);
  bool send_packet(Context& qp, const Turn& turn);
  bool take_response(Context& qp, Arrival& packet);
  KeyChecker::State clear_keys(const Context& qp, const Target& target, const Arrival& packet,
                               hsi::RequesterStatus& status);
  void place(Context& qp, Arrival& packet, u32 index, transport::Reaction& reaction);
  void abort(Context& qp, const platform::Incident& cause);
  Flight& flight();
  Cycle timeout_due(const Context& qp);
  void settle_timer(Context& qp);
  void react(Context& qp, const transport::Reaction& reaction);
  void settle(Context& qp);
  void complete(const Context& qp, hsi::RequesterStatus status);
  void fail(Context& qp, hsi::RequesterStatus status);
  void flush(Context& qp);
  void reached(platform::Milestone milestone, u16 wqes_passed);

  static transport::RequestShape shape_of(const Context& qp);
  static transport::RetryLimits limits_of(const Context& qp);
  static Cycle ack_timeout_of(const Context& qp);

  const Params& params_;
  platform::MilestoneObserver* observer_ = nullptr;
  /// Each QP's, oldest first. These stay on chip.
  std::unordered_map<u16, std::deque<Target>> targets_;
  std::vector<Flight> flights_;   ///< By QP.
  bool packet_accepted_ = false;  ///< Of a response that waits for its keys.

  Counter data_packets_{this, "data_packets", "SEND and WRITE packets, resent ones included"};
  Counter read_requests_{this, "read_requests",
                         "READ, atomic and FLUSH requests, resent ones included"};
  Counter pushed_wqes_{this, "pushed_wqes", "WQEs taken from a DPM burst, without a fetch"};
  Counter retransmits_{this, "retransmits", "Packets sent again"};
  Counter acks_{this, "acks", "ACKs and NAKs received"};
  Counter retries_{this, "retries", "Times that a QP went back, for a NAK, a gap or a timeout"};
  Counter timeouts_{this, "timeouts", "ACK timeouts"};
  Counter stale_responses_{this, "stale_responses", "Responses that were not the one due"};
  Traced<u32, 24> psn_{this, "psn", "Of the last packet sent"};
};

}  // namespace qedsim::nic
