#pragma once

#include "sim/output/recorders/recorder.h"
#include "sim/output/recorders/wave_file.h"
#include "sim/output/recorders/wave_selection.h"
#include "sim/output/recorders/wave_view.h"

namespace qedsim::sim {

/// Merges the changes of the selected signals in order of time, and writes them as `waves.vcd`,
/// `waves.fst` or both. Beside them it writes the views for GTKWave.
class WaveWriter final : public Recorder, public TraceSink {
 public:
  static std::vector<std::string> file_names(const WaveOptions& options);
  /// The file that views open.
  static const char* viewed_file(const WaveOptions& options);

  WaveWriter(const std::filesystem::path& folder, const WaveSelection& selection,
             const WaveOptions& options);

  /// Announces that, until the next call, signals change only in [`first`, `end`). Signals are
  /// traced only while that range overlaps the window.
  void expect_changes(Time first, Time end);

  void change(u32 signal, Time time, u64 value) override;
  void add(u32 signal, Time time, u64 amount) override;
  void write_before(Time time) override;
  void close() override;

 private:
  enum class Watch : u8 { kNotYet, kOn, kOver };

  struct Wire {
    Signal* signal;
    unsigned width;
    /// If there are any, the value is an index into them, and is written as that name in ASCII.
    std::span<const std::string> names;
    /// The wire that counts the cycles of this one's clock domain.
    std::optional<u32> cycle_count;
    const CoreClock* counted_clock;  ///< Null unless this wire is such a count.
    u64 written = 0;
    u64 latest = 0;
  };

  struct Change {
    Time time;
    u32 signal;
    bool is_addition;
    u64 value;
  };

  void declare_signals(const WaveSelection& selection);
  void take(const Change& change);
  void apply(const Change& change);
  void write_first_instant();
  void end_instant();
  void write_value(u32 signal);

  std::filesystem::path folder_;
  WaveOptions options_;
  std::vector<std::unique_ptr<WaveFile>> files_;
  std::vector<Probes*> sources_;
  std::vector<Wire> wires_;
  std::vector<ShownSignal> shown_;
  std::vector<Change> changes_;
  std::vector<u32> touched_;  ///< The signals that changed at `instant_`.
  Time instant_;
  Watch watch_ = Watch::kNotYet;
  bool has_written_ = false;
  std::string bits_;
};

}  // namespace qedsim::sim
