#pragma once

#include <map>

#include "model/kernel/domain.h"

namespace qedsim::sim {

/// The event queue of all faulty strands. It runs at exact SystemC time. A sender hands over its
/// frames early, by an amount that depends on its run-ahead, so each frame is held here until its
/// last bit has left the sender.
class FaultCalendar final : public Domain {
 public:
  /// The order of simultaneous events. A link goes down before it comes up, so that back-to-back
  /// outages merge. A rule becomes active, and learns of QPs, before frames pass.
  enum class Order : u8 { kCut, kRestore, kActivate, kQpChange, kRelease, kFrame };

  FaultCalendar(const sc_core::sc_module_name& name, const KernelOptions& options);

  [[nodiscard]] Time local_time() const override { return agenda::now(); }
  void post(Time time, Order order, u32 strand, std::function<void()> event);

 private:
  Time run_until(Time horizon) override;

  std::multimap<std::tuple<Time, Order, u32>, std::function<void()>> events_;
};

}  // namespace qedsim::sim
