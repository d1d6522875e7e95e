#include "sim/app/run/windows.h"

#include "model/kernel/agenda.h"

namespace qedsim::sim {
namespace {

Time next_own_work() {
  if (!sc_core::sc_pending_activity()) return kForever;
  return systemc_now() + from_systemc(sc_core::sc_time_to_pending_activity());
}

}  // namespace

void Windows::start() {
  sc_core::sc_start(to_systemc(Time{1}));
  cpu_.rethrow_failure();
  exchange();
}

void Windows::advance(Time time, const Time& end) {
  if (is_alone()) return run_until(time);
  while (systemc_now() < std::min(time, end)) {
    // The window ends a picosecond early, so that no note is due at the instant where SystemC has
    // stopped. Its alarm would ring a delta cycle late.
    const Time window_end =
        std::min(end, next_work_ < time ? next_work_ + lookahead_ - Time{1} : time);
    agenda::expect_input_from(window_end);
    while (systemc_now() < window_end) run_until(window_end);
    exchange();
  }
}

Time Windows::next_work() const { return is_alone() ? next_own_work() : next_work_; }

void Windows::run_until(Time time) {
  const Time duration = time - systemc_now();
  runs_ahead_ ? agenda::run_for(duration) : sc_core::sc_start(to_systemc(duration));
  cpu_.rethrow_failure();
}

void Windows::exchange() { next_work_ = border_.exchange(next_own_work()); }

}  // namespace qedsim::sim
