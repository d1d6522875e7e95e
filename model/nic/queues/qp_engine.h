#pragma once

#include "model/nic/port/parser.h"
#include "model/nic/queues/qp_trail.h"
#include "model/nic/queues/scheduler.h"
#include "model/nic/queues/wqe_fetch.h"
#include "model/nic/roce/notifier.h"
#include "model/nic/state/context_memory.h"
#include "model/nic/state/key_checker.h"

namespace qedsim::nic {

/// A doorbell for a send or a receive queue.
struct QueueDoorbell {
  u16 icid;
  u16 dpi;
  u16 posted;
  Buffer pushed;  ///< The last WQE, if it came in a DPM burst.
};

struct TimerExpiry {
  u16 icid;
};

/// What the contexts of both halves of a QP begin with.
struct HalfContext {
  enum class State : u8 { kAbsent, kReady, kError };

  State state;
  /// The scheduler owes it a turn. That outlasts the QP, so it is kept when the rest is cleared.
  bool scheduled;
  u32 stamp;
  hsi::CreateQpData config;

  [[nodiscard]] Mapping ring() const {
    return Mapping::of_ring(config.pbl_address, config.pages, stamp);
  }
};

/// What the requester and the responder have in common. Everything that happens to half of a QP is
/// an event. The engine takes one event a cycle and asks for its context, so that misses overlap.
/// It handles the events in order, one at a time, and then lets the context go.
class QpEngine : public Block, public Waiter {
 public:
  QpEngine(const sc_core::sc_module_name& name, ClockDomain& domain, ContextMemory& contexts);

  void list_waits(std::vector<Wait>& waits) const override;

  Input<platform::control::Half> controls{this, "in_control"};
  Input<Turn> turns{this, "in_turn"};
  Input<QueueDoorbell> doorbells{this, "in_doorbell"};
  Input<Arrival> packets{this, "in_packet"};
  Input<FetchedWqe> wqes{this, "in_wqe"};

  Output<u16> acquires{this};
  Input<u16> grants{this, "in_context"};
  Output<QpContext::Release> releases{this};

  KeyChecker keys{this};
  Output<WqeRequest> wqe_requests{this};
  Output<TurnReport> reports{this};
  Output<WorkPtr> work{this};
  Output<CongestionMark> marks{this};
  Output<platform::Incident> incidents{this};

 protected:
  using Verb = platform::control::Half::Verb;
  using Event = std::variant<Turn, QueueDoorbell, Arrival, FetchedWqe, TimerExpiry,
                             platform::control::Half, DrainRequest, Drained>;

  /// The most work that handling may hand on in one cycle.
  static constexpr u32 kMaxWorkPerCycle = 5;

  void step(Cycle now) override;

  /// The next event from ports that only this engine has.
  virtual std::optional<Event> take_own_event() { return std::nullopt; }
  virtual bool own_outputs_ready() { return true; }

  /// Returns false to be called again: when an answer that it waits for comes, or when it has asked
  /// to be woken. It must then change nothing that a further call would change again.
  virtual bool handle(Event& event) = 0;
  [[nodiscard]] virtual bool wants_turn() = 0;
  /// For the stall report.
  [[nodiscard]] virtual QpTrail::Progress progress() = 0;

  /// The context of the event being handled. `Context` begins with a HalfContext.
  template <class Context = HalfContext>
  Context& context() {
    return contexts_.body<Context>(*slot_);
  }
  [[nodiscard]] u16 icid() const { return *icid_; }
  [[nodiscard]] ObjectId object() const { return {ObjectKind::kQp, hsi::qp_index_of(icid())}; }
  TurnReport& report() { return report_; }
  KeyUser key_user();
  /// This engine's share of the statistics that belong to the whole function.
  hsi::Statistics& totals() { return totals_; }

  /// Whether a doorbell or a packet is for a live half of ours. Ask once: either way it is counted.
  bool accepts(const QueueDoorbell& doorbell);
  bool accepts(const Arrival& packet);

  WorkPtr new_work();
  /// Starts `headers`' packet toward the peer, with room for its payload.
  void build_packet(Work& target, wire::TransportHeaders&& headers, u32 payload_bytes);
  /// Counts a packet against the turn. Returns whether the turn has room for another.
  bool charge_turn(Work& target, u32 payload_bytes, const Turn& turn);
  void reply(platform::ControlReply reply);
  void announce(hsi::AsyncEvent event);
  void enter_error_state(hsi::AsyncEvent event);
  [[nodiscard]] bool loops_back();

 private:
  /// Events whose contexts may have been asked for.
  static constexpr u32 kPipelineDepth = 16;

  QpTrail& trail() { return trails_[hsi::qp_index_of(icid())]; }
  void admit();
  void serve();
  void finish();
  static bool needs_no_context(const Event& event);
  WorkPtr serve_without_context(const Event& event);

  ContextMemory& contexts_;
  Ring<Event> events_;
  std::optional<u16> slot_;
  TurnReport report_;
  std::vector<QpTrail> trails_;  ///< By QP.
  hsi::Statistics totals_{};
  std::array<hsi::Statistics, hsi::kStatisticsQueues> traffic_{};

  Counter ignored_doorbells_{this, "ignored_doorbells",
                             "Doorbells for a queue that does not exist, or from another DPI"};
  Counter dropped_qp_state_{this, "dropped_qp_state",
                            "Packets for a QP that is absent or in error"};
  Counter dropped_stranger_{this, "dropped_stranger",
                            "Packets with the wrong address, VLAN or P_Key"};
  Counter errors_{this, "errors", "Times that half of a QP entered the error state"};
  Traced<u16> icid_{this, "icid", "Of the event being handled, or the last"};
};

}  // namespace qedsim::nic
