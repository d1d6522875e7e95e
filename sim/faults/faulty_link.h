// Fault injection on links.
#pragma once

#include "sim/fabric/strand.h"
#include "sim/faults/calendar.h"
#include "sim/faults/matcher.h"
#include "sim/faults/picker.h"
#include "sim/ranks/border.h"

namespace qedsim::sim {

/// What a rule that has fired on a strand does to the reverse one, which may be another rank's.
struct ReverseEffect {
  static constexpr Topic kTopic = Topic::kLinkFault;
  enum class Kind : u8 { kActivate, kCut };

  Time due;
  u32 strand;
  u32 rule;
  Kind kind;
};

/// One direction of a link, with its fault rules. An event here affects the reverse direction only
/// after the cable's delay.
class FaultyStrand final : private platform::EthernetPort {
 public:
  /// `index` is the strand's in the fabric.
  FaultyStrand(Strand& strand, u32 index, FaultCalendar& calendar, Border& border);

  /// Rules are tried in the order in which they are added.
  void add_rule(FaultTally& tally, u64 seed, QpDirectories::View qps, Matcher::QpOwner owner);
  /// Fires a rule that takes the link down at a given time. The caller must `cut` the reverse.
  void plan_outage(FaultTally& tally);
  /// Takes this direction down, for as long as the rule says.
  void cut(FaultTally& tally, Time from);
  /// Activates a rule whose trigger has passed in the reverse direction.
  void activate(const FaultTally& tally, Time from);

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
  void affect_reverse(ReverseEffect::Kind kind, const FaultTally& tally, Time now);
  void fire(Rule& rule, const wire::Frame& frame, Time now);
  void deliver(wire::Frame frame, Time now);
  void fire_outage(FaultTally& tally, Time now);
  void post(Time time, FaultCalendar::Order order, std::function<void()> event) {
    calendar_.post(time, order, index_, std::move(event));
  }

  FaultCalendar& calendar_;
  Border& border_;
  u32 index_;
  u32 far_node_;
  std::string name_;
  Time delay_;
  platform::EthernetPort& far_end_;
  std::deque<Rule> rules_;
  bool needs_decoding_ = false;
  std::vector<FaultTally*> outages_;  ///< The rules that hold the link down, oldest first.
};

}  // namespace qedsim::sim
