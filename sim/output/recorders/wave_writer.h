#pragma once

#include "sim/output/recorders/recorder.h"
#include "sim/output/recorders/wave_file.h"
#include "sim/output/recorders/wave_tap.h"
#include "sim/output/recorders/wave_view.h"

namespace qedsim::sim {

/// Merges the changes of the selected signals in order of time, and writes them as `waves.vcd`,
/// `waves.fst` or both. Beside them it writes the views for GTKWave.
class WaveWriter final : public Recorder {
 public:
  static std::vector<std::string> file_names(const WaveOptions& options);
  /// The file that views open.
  static const char* viewed_file(const WaveOptions& options);

  /// `selection` must outlive this object.
  WaveWriter(Ranks& ranks, const std::filesystem::path& folder, const WaveSelection& selection,
             const WaveOptions& options);

  WaveTap& tap() { return tap_; }

  void write_before(Time time) override;
  void close() override;

 private:
  using Change = WaveTap::Change;

  struct Wire {
    unsigned width;
    /// If there are any, the value is an index into them, and is written as that name in ASCII.
    std::span<const std::string> names;
    /// The wire that counts the cycles of this one's clock domain.
    std::optional<u32> cycle_count;
    Frequency counted_clock;  ///< Zero unless this wire is such a count.
    u64 written = 0;
    u64 latest = 0;
  };

  void declare_signals(std::span<const WaveSelection::Declaration> signals);
  void gather_changes();
  void apply(const Change& change);
  void write_first_instant();
  void end_instant();
  void write_value(u32 signal);

  Ranks& ranks_;
  WaveTap tap_;
  std::filesystem::path folder_;
  WaveOptions options_;
  std::vector<std::unique_ptr<WaveFile>> files_;
  std::vector<Wire> wires_;
  std::vector<ShownSignal> shown_;
  std::vector<Change> changes_;
  std::vector<u32> touched_;  ///< The signals that changed at `instant_`.
  Time instant_;
  bool has_written_ = false;
  std::string bits_;
};

}  // namespace qedsim::sim
