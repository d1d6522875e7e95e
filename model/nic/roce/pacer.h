#pragma once

#include <map>
#include <queue>

#include "hal/base/wait.h"
#include "model/nic/port/parser.h"
#include "model/nic/queues/scheduler.h"
#include "model/transport/congestion_params.h"
#include "model/transport/paced_flow.h"

namespace qedsim::nic {

/// Runs a congestion controller for each QP. A qed has no such block, and it is built only if the
/// scenario names a controller.
///
/// It stands between the engines and the scheduler, and adds a cycle in each direction. It holds
/// back a QP's request for a turn until the rate and the window allow a packet, and shortens the
/// turn to what they allow. Each cycle it takes one feedback packet.
class Pacer : public Block, public Sampled, public Waiter {
 public:
  struct Lane {
    Lane(Block* owner, std::string_view report_port, std::string_view turn_port)
        : reports(owner, report_port),
          to_scheduler(owner),
          turns(owner, turn_port),
          to_engine(owner) {}

    Input<TurnReport> reports;
    Output<TurnReport> to_scheduler;
    Input<Turn> turns;
    Output<Turn> to_engine;
  };

  Pacer(const sc_core::sc_module_name& name, ClockDomain& domain,
        const transport::CongestionParams& params);

  /// Indexed by the icid's parity.
  std::array<Lane, 2> lanes{{{this, "in_responder_report", "in_responder_turn"},
                             {this, "in_requester_report", "in_requester_turn"}}};
  Input<Arrival> feedback{this, "in_feedback"};

  void set_link_rate(BitRate rate) { settings_.link.rate = rate; }
  /// Whether a QP waits because its controller wants less than the link's rate.
  [[nodiscard]] bool holds_a_qp_back() const;
  void sample(SeriesSink& sink, Time now) override;
  void list_waits(std::vector<Wait>& waits) const override;

 private:
  struct Half {
    platform::Generation generation{};
    /// The QP's priority, while its request for a turn is held.
    std::optional<transport::Priorities> held;
    Cycle due = kNever;
  };

  struct Qp {
    std::optional<transport::PacedFlow> flow;
    std::array<Half, 2> halves;
    bool has_news = false;  ///< Since the last sample.
  };

  /// A cycle, and the index of a QP that may be due then. Its `Half::due` says if it still is.
  using Due = std::pair<Cycle, u16>;

  void step(Cycle now) override;
  void take_feedback(const Arrival& packet);
  void take_report(u32 side, TurnReport report);
  /// Returns whether it has passed on a request.
  bool release(u32 side);
  void schedule(u16 index, u32 side);
  void show(u16 index, Qp& qp);
  Qp& qp_at(u16 index);

  transport::PacedFlow::Settings settings_;
  std::map<u16, Qp> qps_;
  std::array<std::priority_queue<Due, std::vector<Due>, std::greater<>>, 2> due_;

  Counter acks_{this, "acks", "Feedback packets that reached a controller"};
  Counter marked_acks_{this, "marked_acks", "Those of them that returned an ECN mark"};
  Counter stray_acks_{this, "stray_acks", "Feedback packets for no probe that was sent"};
  Counter rate_waits_{this, "rate_waits", "Times that a QP waited for its rate"};
  Counter window_waits_{this, "window_waits", "Times that a QP waited for its window"};
  Counter window_timeouts_{this, "window_timeouts",
                           "Packets let through a full window, because no feedback came"};
  Traced<u16> qp_{this, "qp_index", "The index of the QP that last sent or had feedback"};
  Traced<u32> rate_{this, "rate", "The rate of that QP, in kb/s"};
  Traced<u32> in_flight_{this, "in_flight", "The bytes that it has in flight"};
};

}  // namespace qedsim::nic
