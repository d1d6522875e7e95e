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
  /// What one rank has counted.
  struct Share {
    void serialize(auto& archive) { archive(counts, first_fired); }

    std::vector<u64> counts;
    std::optional<Time> first_fired;
  };

  FaultTally(Component* parent, const FaultRule& rule, u32 number)
      : Component(parent, *rule.name), rule_(rule), number_(number) {}

  [[nodiscard]] Time local_time() const override { return now_; }
  [[nodiscard]] const FaultRule& rule() const { return rule_; }
  /// The rule's position in the scenario.
  [[nodiscard]] u32 number() const { return number_; }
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
    note_firing(now);
  }

  [[nodiscard]] Share share() const {
    Share own{.first_fired = first_fired_};
    for (const Counter* counter : counters()) own.counts.push_back(**counter);
    return own;
  }
  void add(const Share& other) {
    for (std::size_t i = 0; i < other.counts.size(); ++i) *counters()[i] += other.counts[i];
    if (other.first_fired) note_firing(*other.first_fired);
  }

 private:
  /// NICs run ahead of each other, so the first to report need not be the first in time.
  void note_firing(Time time) { first_fired_ = std::min(time, first_fired_.value_or(kForever)); }
  void count(Counter& counter, Time now) {
    now_ = now;
    ++counter;
  }

  const FaultRule& rule_;
  u32 number_;
  Time now_{};
  std::optional<Time> first_fired_;
  mutable std::vector<std::function<void(const Firing&)>> listeners_;

  Counter matched_{this, "matched", "Frames or ramrods that matched while the rule was active"};
  Counter fired_{this, "fired", "Times that the rule fired"};
  Counter dropped_injected_{this, "dropped_injected", "Frames that the rule dropped"};
  Counter ecn_marks_{this, "ecn_marks", "Frames that the rule marked"};
};

}  // namespace qedsim::sim
