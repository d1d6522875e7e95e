#pragma once

#include "hal/base/wait.h"
#include "model/nic/queues/operations.h"
#include "model/nic/queues/scheduler.h"
#include "model/nic/state/context_memory.h"
#include "model/nic/state/key_checker.h"

namespace qedsim::nic {

/// How far a handler has come with its event.
enum class Progress {
  kDone,
  /// It is called again when a token or a credit arrives, or on the cycle that it has asked for.
  /// It must not have changed anything that the next call would change again.
  kBlocked,
};

/// What every context begins with.
struct ContextHeader {
  bool exists;
  // These two outlast the QP, because the scheduler must still be told when the turn or fetch ends.
  bool awaits_turn;
  bool awaits_fetch_or_drain;  ///< Of a send WQE, or of earlier DMA.
  u8 statistics_queue;

  bool operator==(const ContextHeader&) const = default;
};

/// The context pipeline, on which RoCE's requester and responder and iWARP's `rdmap` are built.
///
/// Everything that happens to a QP is an event: a doorbell, a turn to send, a packet, an order from
/// the firmware. The engine admits one event a cycle and asks for its context at once, so that
/// cache misses overlap. It handles the events in order, one at a time, and then gives the context
/// back.
class QpEngine : public Block, public Waiter {
 public:
  struct Counters {
    Component* owner;
    Counter ignored_doorbells{
        owner, "ignored_doorbells",
        "Doorbells for no queue, from another DPI, or with an impossible count"};
  };

  /// The most that a handler may hand on in one cycle.
  static constexpr u32 kMaxOperationsPerCycle = 12;
  static constexpr u32 kMaxIncidentsPerCycle = 5;

  Input<platform::control::Half> controls{this, "in_control"};
  Input<Turn> turns{this, "in_turn"};
  Output<TurnReport> reports{this};
  Output<u16> acquires{this};
  Input<u16> grants{this, "in_context", show_as<"slot">};
  Output<QpContext::Release> releases{this};
  KeyChecker keys{this};
  Output<ScatterOperation> to_scatter{this};
  Output<GatherOperation> to_gather{this};
  Output<platform::Incident> incidents{this};

 protected:
  using Verb = platform::control::Half::Verb;

  /// An event in the pipeline, with the icid of the context that it needs, if it needs one.
  template <class... Tokens>
  struct Event {
    std::variant<Turn, platform::control::Half, Tokens...> token;
    std::optional<u16> icid;

    static void fields(auto& event, auto&& field) { field("kind", event.token); }
  };

  /// Whether each half of a QP has a context of its own, or both share the one at the even icid.
  /// Each value is the mask that turns an icid into its context's.
  enum class Contexts : u16 { kPerHalf = 0xffff, kPerQp = 0xfffe };

  QpEngine(const sc_core::sc_module_name& name, ClockDomain& domain, ContextMemory& memory,
           Contexts contexts);

  /// One cycle of the pipeline. `handle` takes a token and returns its `Progress`. `inputs` are in
  /// order of priority, so one that may never run empty must come last.
  template <class Event, class Handler, class... Inputs>
  void run_pipeline(Ring<Event>& events, const Handler& handle, Inputs&... inputs) {
    if (!events.empty()) serve(events, handle);
    if (!has_waiting(~0U) || events.size() == kPipelineDepth || !acquires.has_credit()) return;
    (admit(events, controls) || ... || admit(events, inputs));
  }

  /// Shows the oldest event and what it waits for. Returns the icid that it has shown as `qp`: that
  /// event's, or else the last one's.
  template <class Event>
  u16 show_pipeline(Fields& field, const Ring<Event>& events) const {
    const Event* oldest = events.empty() ? nullptr : &events.front();
    const std::optional<u16> needed = oldest != nullptr ? oldest->icid : std::nullopt;
    show_wait(field, oldest != nullptr ? reason_to_wait(needed.has_value()) : WaitsFor::kNothing);
    show_qp(field, needed.value_or(icid()));
    field("events", 5, events.size());
    field("event", oldest);
    return needed.value_or(icid());
  }
  /// What a handler that holds a context waits for, other than keys and credits.
  [[nodiscard]] virtual WaitsFor handler_waits_for() const { return WaitsFor::kNothing; }

  /// The context has been granted, and the first call of the handler is next.
  virtual void open_context() = 0;
  /// Runs after each event, to report failures that were waiting and to update timers.
  virtual void settle() {}
  [[nodiscard]] virtual bool wants_turn() = 0;
  /// The priority whose pause holds the QP's packets up, as a bit.
  [[nodiscard]] virtual transport::Priorities priority() const = 0;
  /// The context is about to be given back, so the stall report must note what it needs of it.
  virtual void close_context() = 0;
  [[nodiscard]] virtual bool own_outputs_ready() { return true; }

  /// The context of the event being handled. `Context` begins with a ContextHeader.
  template <class Context = ContextHeader>
  Context& context() {
    return memory_.body<Context>(*slot_);
  }
  /// Destroys the QP in it.
  template <class Context>
  void clear_context() {
    const ContextHeader kept{false, context().awaits_turn, context().awaits_fetch_or_drain};
    context<Context>() = {};
    context() = kept;
  }
  [[nodiscard]] u16 icid() const { return *icid_; }
  [[nodiscard]] ObjectId object() const { return {ObjectKind::kQp, hsi::qp_index_of(icid())}; }

  /// What the scheduler will be told of this event.
  TurnReport& turn_report() { return report_; }
  /// Counts a packet against the turn. Returns what it holds of the transmit window.
  u32 charge_turn(u32 payload_bytes, u32 wire_bytes);
  [[nodiscard]] bool has_room(const Turn& turn, u32 payload_bytes) const {
    return report_.window_bytes + payload_bytes <= turn.window_bytes;
  }
  /// For a handler that has sent a packet, and sends the next one a cycle later.
  Progress continue_next_cycle() {
    wake_next();
    return Progress::kBlocked;
  }
  /// Has a packet's payload read and the packet sent. With a barrier, that waits for all the
  /// payload that `scatter` has been given so far.
  void send(const Origin& origin, PacketPtr packet, std::optional<Barrier> barrier);
  void fence(const DmaFence& fence);
  void reply(const platform::ControlOutput& output) {
    fence({platform::ControlReply{true, output}});
  }

  /// This engine's share of the statistics: of the whole function, and of the QP's queue.
  hsi::Statistics& totals() { return totals_; }
  hsi::Statistics& traffic() { return traffic_of(context().statistics_queue); }

 private:
  friend class WorkQueue;
  friend class SendQueue;
  friend class ReceiveQueue;

  /// Events whose contexts may have been asked for.
  static constexpr u32 kPipelineDepth = 16;

  template <class Event, class Token>
  bool admit(Ring<Event>& events, Input<Token>& input) {
    if (input.empty()) return false;
    Event& event = events.extend();
    event.icid = context_for(input.front());
    event.token.template emplace<Token>(std::move(input.front()));
    input.drop_front();
    event.icid ? acquires.push(*event.icid) : wake_next();
    return true;
  }

  template <class Event, class Handler>
  void serve(Ring<Event>& events, const Handler& handle) {
    auto& [token, icid] = events.front();
    if (icid && !slot_) {
      if (grants.empty()) return;
      take_context(*icid, std::holds_alternative<Turn>(token));
    }
    lacks_credit_ = !outputs_ready();
    if (lacks_credit_) return;
    if (const auto* order = std::get_if<platform::control::Half>(&token); order && !icid) {
      handle_engine_order(*order);
    } else if (std::visit(handle, token) == Progress::kBlocked) {
      return;
    }
    if (icid) release_context();
    token.template emplace<Turn>();  // Frees any frame that it holds.
    events.drop_front();
    if (!events.empty() && !events.front().icid) wake_next();
  }

  template <class Token>
  [[nodiscard]] std::optional<u16> context_for(const Token& token) const {
    if constexpr (std::is_same_v<Token, DmaDrainRequest>) return std::nullopt;
    if constexpr (std::is_same_v<Token, platform::control::Half>) {
      if (token.verb >= Verb::kFence) return std::nullopt;
    }
    return static_cast<u16>(token.icid & static_cast<u16>(contexts_));
  }
  void take_context(u16 icid, bool is_turn);
  void release_context();
  [[nodiscard]] WaitsFor reason_to_wait(bool needs_context) const;
  [[gnu::always_inline]] bool outputs_ready() {
    return to_scatter.has_credit(kMaxOperationsPerCycle) &&
           to_gather.has_credit(kMaxOperationsPerCycle) && reports.has_credit() &&
           releases.has_credit() && incidents.has_credit(kMaxIncidentsPerCycle) &&
           own_outputs_ready();
  }
  void handle_engine_order(const platform::control::Half& order);
  hsi::Statistics& traffic_of(u8 queue) {
    if (queue >= traffic_.size()) [[unlikely]]
      traffic_.resize(queue + 1U);
    return traffic_[queue];
  }

  ContextMemory& memory_;
  Contexts contexts_;
  std::optional<u16> slot_;
  bool lacks_credit_ = false;
  ContextHeader header_when_taken_{};
  TurnReport report_;
  hsi::Statistics totals_{};
  std::vector<hsi::Statistics> traffic_;  ///< By statistics queue, up to the last that is used.

  Counters engine_counters_{this};
  Traced<u16> icid_{this, "icid", "The icid of the event being handled, or of the last one"};
};

}  // namespace qedsim::nic
