// Fault injection on links.
#pragma once

#include "model/kernel/domain.h"
#include "sim/fabric/strand.h"
#include "sim/faults/matcher.h"
#include "sim/faults/picker.h"

namespace qedsim::sim {

/// The event queue of all faulty strands. It runs at exact SystemC time. A sender hands over its
/// frames early, by an amount that depends on its run-ahead, so each frame is held here until its
/// last bit has left the sender.
class FaultCalendar final : public Domain {
 public:
  /// The order of simultaneous events. A link goes down before it comes up, so that back-to-back
  /// outages merge. A rule becomes active before frames pass.
  enum class Order : u8 { kCut, kRestore, kActivate, kRelease, kFrame };

  FaultCalendar(const sc_core::sc_module_name& name, const KernelOptions& options);

  [[nodiscard]] Time local_time() const override { return agenda::now(); }
  u32 add_strand() { return strands_++; }
  void post(Time time, Order order, u32 strand, std::function<void()> event);

 private:
  Time run_until(Time horizon) override;

  u32 strands_ = 0;
  std::multimap<std::tuple<Time, Order, u32>, std::function<void()>> events_;
};

/// One direction of a link, with its fault rules. An event here affects the reverse direction only
/// after the cable's delay.
class FaultyStrand final : private platform::EthernetPort {
 public:
  FaultyStrand(Strand& strand, FaultCalendar& calendar);

  void pair_with(FaultyStrand& reverse) { reverse_ = &reverse; }
  /// Rules are tried in the order in which they are added.
  void add_rule(FaultTally& tally, u64 seed, const QpDirectories& directories,
                Matcher::QpOwner owner);
  /// Takes the link down in both directions, at the time that the rule gives.
  void plan_outage(FaultTally& tally);

 private:
  struct Rule {
    Picker picker;
    Matcher match;
    Matcher trigger;
    u64 triggers_seen = 0;
  };

  void plug(platform::Cable& /*outgoing*/) override {}
  void receive(wire::Frame frame, Time arrival) override;

  void examine(wire::Frame frame, Time now);
  void watch_for_trigger(Rule& rule, const DecodedFrame& frame, Time now);
  void activate_later(const FaultTally& tally, Time time);
  void fire(Rule& rule, const wire::Frame& frame, Time now);
  void deliver(wire::Frame frame, Time now);
  void fire_outage(FaultTally& tally, Time now);
  void cut(FaultTally& tally, Time from);
  void post(Time time, FaultCalendar::Order order, std::function<void()> event) {
    calendar_.post(time, order, number_, std::move(event));
  }

  FaultCalendar& calendar_;
  u32 number_;
  std::string name_;
  Time delay_;
  platform::EthernetPort& far_end_;
  FaultyStrand* reverse_ = nullptr;
  std::deque<Rule> rules_;
  bool needs_decoding_ = false;
  std::vector<FaultTally*> outages_;  ///< The rules that hold the link down, oldest first.
};

}  // namespace qedsim::sim
