#pragma once

#include <functional>

#include "hal/base/component.h"
#include "sim/faults/rule.h"

namespace qedsim::sim {

struct Firing {
  Time time;
  const FaultRule& rule;
  /// Where the rule fired: a direction of a link, such as `a.nic0 > sw0`, or a NIC, or a host.
  std::string_view place;
  /// Null unless the rule has picked a frame.
  const wire::Frame& frame;
};

/// The counters of one rule, summed over all the places where the rule is installed.
class FaultTally final : public Component {
 public:
  FaultTally(Component* parent, const FaultRule& rule)
      : Component(parent, *rule.name), rule_(rule) {}

  [[nodiscard]] Time local_time() const override { return now_; }
  [[nodiscard]] const FaultRule& rule() const { return rule_; }
  [[nodiscard]] std::optional<Time> first_fired() const { return first_fired_; }
  [[nodiscard]] u64 matches() const { return *matched_; }

  /// Calls `listener` for each firing. The calls are not in time order, since NICs run ahead of
  /// each other.
  void report_to(std::function<void(const Firing&)> listener) const {
    listeners_.push_back(std::move(listener));
  }

  void count_match(Time now) { count(matched_, now); }
  void count_drop(Time now) { count(dropped_injected_, now); }
  void count_mark(Time now) { count(ecn_marks_, now); }
  void count_firing(Time now, std::string_view place, const wire::Frame& frame = {}) {
    count(fired_, now);
    for (const auto& listener : listeners_) listener({now, rule_, place, frame});
    // NICs run ahead of each other, so the first to report need not be the first in time.
    first_fired_ = std::min(now, first_fired_.value_or(kForever));
  }

 private:
  void count(Counter& counter, Time now) {
    now_ = now;
    ++counter;
  }

  const FaultRule& rule_;
  Time now_{};
  std::optional<Time> first_fired_;
  mutable std::vector<std::function<void(const Firing&)>> listeners_;

  Counter matched_{this, "matched", "Frames or ramrods that matched while the rule was active"};
  Counter fired_{this, "fired", "Times that the rule fired"};
  Counter dropped_injected_{this, "dropped_injected", "Frames that the rule dropped"};
  Counter ecn_marks_{this, "ecn_marks", "Frames that the rule marked"};
};

}  // namespace qedsim::sim
