#include "sim/faults/calendar.h"

namespace qedsim::sim {

FaultCalendar::FaultCalendar(const sc_core::sc_module_name& name, const KernelOptions& options)
    : Domain(name, nullptr, options) {
  add_inbound_delay(Time{1});
}

void FaultCalendar::post(Time time, Order order, u32 strand, std::function<void()> event) {
  events_.emplace(std::tuple(time, order, strand), std::move(event));
  expect(time);
}

Time FaultCalendar::run_until(Time horizon) {
  while (!events_.empty()) {
    if (const Time due = std::get<Time>(events_.begin()->first); due >= horizon) return due;
    events_.extract(events_.begin()).mapped()();
  }
  return kForever;
}

}  // namespace qedsim::sim
