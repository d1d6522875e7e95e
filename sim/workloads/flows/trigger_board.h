#pragma once

#include <map>

#include "hal/base/ring.h"
#include "sim/workloads/flows/arrivals.h"

namespace qedsim::sim {

/// The flows that wait for triggers. Each of htsim's kinds of trigger comes down to one rule: a
/// flow starts once its trigger has been activated a certain number of times.
class TriggerBoard {
 public:
  /// A flow that waits no longer.
  struct Release {
    u32 flow;
    /// Otherwise, too many of the flows that it has waited for have failed.
    bool may_start;
  };

  /// The flows of one trigger must be added in the order of their `activations`. `activators` is
  /// how often the trigger is activated if no flow fails.
  void add(u32 flow, const FlowTriggers& triggers, u32 activators);
  /// `ok` is false if the activation will never come.
  void activate(u32 trigger, bool ok);

  [[nodiscard]] std::optional<Release> take_released();
  /// Whether any flow waits, or has not been taken.
  [[nodiscard]] bool has_flows() const { return flows_ != 0; }

 private:
  struct Waiter {
    u32 flow;
    u32 activations;
  };

  struct Trigger {
    u32 possible;
    u32 activations = 0;
    /// Those from `released` on still wait.
    std::vector<Waiter> waiters;
    std::size_t released = 0;
  };

  std::map<u32, Trigger> triggers_;
  Ring<Release> released_;
  std::size_t flows_ = 0;
};

}  // namespace qedsim::sim
