#pragma once

#include "sim/host/cpu.h"
#include "sim/ranks/border.h"

namespace qedsim::sim {

/// Advances simulated time on all ranks together.
///
/// Nothing that happens at time T can reach another rank before T plus the look-ahead. So all ranks
/// simulate a window of that length, and then exchange their notes. The next window starts at the
/// next work anywhere, which is why idle time takes no exchanges. One rank needs no windows.
class Windows {
 public:
  Windows(Border& border, Cpu& cpu, Time lookahead, bool runs_ahead)
      : border_(border), cpu_(cpu), lookahead_(lookahead), runs_ahead_(runs_ahead) {}

  /// Collective. Simulates time 0.
  void start();
  /// Collective. Simulates up to `time`. The last window may overshoot that, but not `end`. A
  /// thread may lower `end` to a look-ahead from now, and must then call `agenda::pause`. Rethrows
  /// what a thread has thrown.
  void advance(Time time, const Time& end);

  /// The time of the next work on any rank, or `kForever`.
  [[nodiscard]] Time next_work() const;

 private:
  [[nodiscard]] bool is_alone() const { return border_.ranks().count() == 1; }
  void run_until(Time time);
  void exchange();

  Border& border_;
  Cpu& cpu_;
  Time lookahead_;
  bool runs_ahead_;
  Time next_work_{};  ///< As of the last exchange.
};

}  // namespace qedsim::sim
