#pragma once

#include <queue>
#include <unordered_map>

#include "hal/wire/roce/roce.h"
#include "model/kernel/port.h"
#include "model/nic/waits_for.h"

namespace qedsim::nic {

/// A packet with an ECN mark or a probe has reached this QP.
struct CongestionMark {
  /// What a feedback packet returns.
  struct Echo {
    bool marked;
    wire::Probe probe;
    wire::Telemetry telemetry;
    Buffer slots;
  };

  u16 qp_index;
  u16 partition_key;
  u32 remote_qp;
  wire::Path path;
  std::optional<Echo> echo;

  static void fields(auto& mark, auto&& field) {
    show_qp(field, static_cast<u16>(2 * mark.qp_index));
    field("remote_qp", 24, mark.remote_qp);
  }
};

/// The notification point. A probe is answered with a feedback packet. For DCQCN, a mark is
/// answered with a CNP at once, unless the QP has sent one within the interval; all marks in that
/// time then make one CNP, at its end. It never holds up an engine, and sends at most one packet a
/// cycle.
class Notifier : public Block {
 public:
  /// DSCP 48, and so priority 6, as on other vendors' NICs.
  static constexpr u8 kCnpTrafficClass = 0xc2;
  /// Beyond this many, the oldest feedback that waits for the wire is dropped.
  static constexpr u32 kWaitingFeedback = 256;

  struct Counters {
    Component* owner;
    Counter marked_packets{owner, "marked_packets",
                           "Packets that came with an ECN mark, other than ACKs"};
    Counter cnps{owner, "cnps", "CNPs sent"};
    Counter feedback{owner, "feedback", "Feedback packets sent"};
    Counter skipped_feedback{owner, "skipped_feedback", "Feedback that found the port too busy"};
  };

  using Block::Block;

  /// Indexed by the icid's parity.
  std::array<Input<CongestionMark>, 2> marks{
      {{this, "in_responder_mark"}, {this, "in_requester_mark"}}};
  /// The least time between a QP's CNPs, in microseconds. If it is empty, marks are ignored.
  Input<std::optional<u32>> interval{this, "in_interval", show_as<"interval_us">};
  Output<wire::Frame> out{this};

 private:
  struct Flow {
    CongestionMark last;
    Cycle quiet_until = 0;
    bool owes_cnp = false;
  };
  using Due = std::pair<Cycle, u16>;

  void step(Cycle now) override;
  void on_mark(Cycle now, const CongestionMark& mark);

  std::optional<u32> interval_us_;
  std::unordered_map<u16, Flow> flows_;  ///< By QP.
  std::priority_queue<Due, std::vector<Due>, std::greater<>> owed_;
  Ring<wire::Frame> feedback_;
  Counters counters_{this};
};

}  // namespace qedsim::nic
