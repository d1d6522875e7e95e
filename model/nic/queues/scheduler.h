#pragma once

#include "hal/base/param.h"
#include "hal/hsi/limits.h"
#include "hal/platform/identities.h"
#include "model/nic/queues/rate_limiter.h"
#include "model/nic/state/sparse_table.h"
#include "model/nic/waits_for.h"
#include "model/transport/pause.h"

namespace qedsim::nic {

/// A grant: the requester or the responder of one QP may send packets that take up to
/// `window_bytes` of the transmit window. It may always send one packet, and start one WQE fetch.
struct Turn {
  u16 icid;
  u32 window_bytes;

  static void fields(auto& turn, auto&& field) {
    show_qp(field, turn.icid);
    field("window_bytes", turn.window_bytes);
  }
};

/// What an engine tells the scheduler after an event.
struct TurnReport {
  u16 icid = 0;
  bool ends_turn = false;
  bool wants_turn = false;
  bool started_fetch = false;
  bool ended_fetch = false;
  /// With `wants_turn`: the bit of the QP's priority, or 0 if PFC does not apply to it.
  transport::Priorities priority = 0;
  u32 window_bytes = 0;
  u32 wire_bytes = 0;
  /// For the pacer: which half has the icid now, and the sequence of its latest probe.
  platform::Generation generation{};
  u32 probe_sequence = 0;

  static void fields(auto& report, auto&& field) {
    show_qp(field, report.icid);
    field("ends_turn", report.ends_turn);
    field("wants_turn", report.wants_turn);
    field("started_fetch", report.started_fetch);
    field("ended_fetch", report.ended_fetch);
    field("priority", report.priority);
    field("window_bytes", report.window_bytes);
    field("wire_bytes", report.wire_bytes);
  }
};

/// Decides who sends next: round robin over the limiters, and over the QPs of each. A limiter has
/// one turn outstanding at a time. Turns are given only when there is room for all that they may
/// produce, so an engine never holds a context while it waits for the wire. A QP whose priority is
/// paused is set aside when its turn comes, until the pause ends.
class Scheduler : public Block {
 public:
  /// The most that one turn may send.
  static constexpr u32 kTurnBytes = hsi::kMaxPathMtu;
  /// The transmit buffer is handed out in blocks, so a packet takes at least this much of it.
  static constexpr u32 kBlockBytes = 256;
  /// Turns and WQE fetches that may be under way together.
  static constexpr u32 kMaxOutstanding = 64;

  struct Params : ParamGroup {
    using ParamGroup::ParamGroup;
    Param<Size> window{this,
                       "window",
                       32_KiB,
                       {kTurnBytes, 1_MiB},
                       "Payload that may be scheduled and not yet on its way to the wire"};
  };

  struct Engine {
    Engine(Block* owner, std::string_view name) : turns(owner), reports(owner, name) {}

    Output<Turn> turns;
    Input<TurnReport> reports;
  };

  /// `limiters` is a power of two. A QP uses the limiter that is its index modulo that.
  Scheduler(const sc_core::sc_module_name& name, ClockDomain& domain, const Params& params,
            u32 limiters = RateLimiter::kDefaultLimiters);

  /// Indexed by the icid's parity.
  std::array<Engine, 2> engines{{{this, "in_responder_report"}, {this, "in_requester_report"}}};
  Output<RateLimiter::Charge> charges{this};
  Input<RateLimiter::Release> releases{this, "in_release"};
  Input<u32> window_freed{this, "in_window_freed", show_as<"bytes">};
  Input<transport::Priorities> pauses{this, "in_pauses", show_as<"priorities">};

  /// The limiters for whose release a QP waits that has something to send.
  [[nodiscard]] std::vector<u8> awaited_limiters() const;

 private:
  struct Candidate {
    u16 icid;
    transport::Priorities priority;
  };

  struct Limiter {
    Ring<Candidate> waiting;
    /// It is in `ready_`, has a turn outstanding, or is held by the rate limiter.
    bool engaged = false;
    bool paced = false;
    /// It has been charged, and not yet released.
    bool held = false;
  };

  void step(Cycle now) override;
  void show_state(Fields& field) const override;
  void take_report(const TurnReport& report);
  void follow_pauses(transport::Priorities paused);
  void requeue(u8 index);
  [[nodiscard]] u8 limiter_for(u16 icid) const;
  [[nodiscard]] bool has_room() const;

  const Params& params_;
  SparseTable<Limiter> limiters_;
  Ring<u8> ready_;
  u32 outstanding_ = 0;
  transport::Priorities paused_ = 0;
  std::vector<Candidate> set_aside_;

  Counter turns_{this, "turns", "Turns given"};
  Traced<u16> icid_{this, "icid", "The icid that was given the last turn"};
  Traced<u32> window_used_{this, "window_used", "Bytes of the transmit window in use"};
};

}  // namespace qedsim::nic
