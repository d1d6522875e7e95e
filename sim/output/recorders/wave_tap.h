#pragma once

#include "sim/output/recorders/wave_selection.h"

namespace qedsim::sim {

/// Traces the selected signals of this rank, and holds their changes for the WaveWriter.
class WaveTap final : public TraceSink {
 public:
  struct Change {
    void serialize(auto& archive) { archive(time, signal, is_addition, value); }

    Time time;
    u32 signal;  ///< Its number in the files.
    bool is_addition;
    u64 value;
  };

  /// `selection` must outlive this object.
  WaveTap(const WaveSelection& selection, const WaveOptions& options)
      : selection_(selection), from_(options.from), to_(options.to) {}

  /// Announces that, until the next call, signals change only in [`first`, `end`). Signals are
  /// traced only while that range overlaps the window.
  void expect_changes(Time first, Time end);

  void change(u32 signal, Time time, u64 value) override { take({time, signal, false, value}); }
  void add(u32 signal, Time time, u64 amount) override { take({time, signal, true, amount}); }

  /// Returns the changes since the last call. Those of one signal are in order. The first are the
  /// levels that the signals had when tracing began, as additions at a time before 0.
  std::vector<Change> take_changes() { return std::exchange(changes_, {}); }

 private:
  enum class Watch : u8 { kNotYet, kOn, kOver };

  void take(const Change& change) {
    if (change.time <= to_) changes_.push_back(change);
  }

  const WaveSelection& selection_;
  Time from_;
  Time to_;
  Watch watch_ = Watch::kNotYet;
  std::vector<Change> changes_;
};

}  // namespace qedsim::sim
