#include "sim/output/recorders/wave_tap.h"

namespace qedsim::sim {

void WaveTap::expect_changes(Time first, Time end) {
  // Watching starts early, because ports and twins show a cycle's effects at the next edge.
  if (watch_ == Watch::kNotYet && end > from_ - CoreClock::kSlowest.time_of(2)) {
    watch_ = Watch::kOn;
    for (Probes* source : selection_.watched) source->start_watching();
    for (const auto& [signal, number] : selection_.traced) {
      // An addition, because every rank has a part of each fault's counters.
      if (signal->level() != 0) add(number, Time{-1}, signal->level());
      signal->trace_to(*this, number);
    }
  }
  if (watch_ == Watch::kOn && first > to_) {
    watch_ = Watch::kOver;
    for (Probes* source : selection_.watched) source->stop_watching();
    for (const auto& [signal, number] : selection_.traced) signal->stop_tracing();
  }
}

}  // namespace qedsim::sim
