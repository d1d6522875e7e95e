#pragma once

#include <map>

#include "rtl/design/bench.h"
#include "rtl/seat/choice.h"
#include "rtl/seat/lockstep.h"
#include "rtl/seat/twin_waves.h"
#include "rtl/verilate/coverage.h"

namespace qedsim {
class ClockDomain;
namespace nic {
struct NicParams;
}
}  // namespace qedsim

namespace qedsim::rtl {

class Seat;

struct CosimulationOptions {
  /// The blocks whose pins are recorded, on every NIC.
  std::vector<std::string> vectors;
  bool waves = false;
  std::string viewed_file;  ///< With `waves`: the waveform file that views open.
  BuildLog log;
  bool coverage = false;
};

/// The activity of a design, or of one block's twins, summed over all NICs.
struct Activity {
  u64 cycles = 0;  ///< The cycles in which the RTL was clocked.
  std::map<std::string, u64> port_transfers;
  /// For a design: the cycles that it slept through, and the beats that had to wait for `tready`.
  std::optional<u64> skipped_cycles;
  std::optional<u64> held_beats;

  [[nodiscard]] u64 transfers() const;
  /// Adds the twins of further NICs.
  Activity& operator+=(const Activity& more);
  void serialize(auto& archive) { archive(cycles, port_transfers, skipped_cycles, held_beats); }
};

/// Which RTL has failed when. Of two at one instant the name decides, since that is the same on any
/// number of ranks.
struct Culprit {
  Time time = kForever;
  std::string name;  ///< The path of a seat, or the name of a design.

  auto operator<=>(const Culprit&) const = default;
  void serialize(auto& archive) { archive(time, name); }
};

/// Returns what must be built for `choice` on a NIC with these parameters.
Recipe recipe_for(const TwinChoice& choice, const nic::NicParams& params, bool waves = false);

/// The twins and designs of one run, or of one of its ranks.
class Cosimulation {
 public:
  Cosimulation(CosimulationOptions options, u64 seed, std::optional<Comparison> lockstep);
  ~Cosimulation();

  /// Builds the chosen twins, or finds them in the cache, and puts them in place of their C++
  /// blocks. A block that this NIC lacks is skipped. Call it during elaboration. Throws an
  /// InputError.
  void populate(ClockDomain& nic, const nic::NicParams& params,
                const std::vector<const TwinChoice*>& choices);

  /// Builds a design, or finds it in the cache. `path` is that of its port. `sources` and `setup`
  /// must outlive this object. Throws an InputError.
  Bench& add_design(const std::string& name, const std::string& path, const Sources& sources,
                    const DesignSetup& setup);
  /// The internal signals of the RTL.
  [[nodiscard]] std::vector<Probes*> waves() const;
  /// The names of the files that co-simulation may write in the output folder.
  [[nodiscard]] std::vector<std::string> file_names() const;
  /// The text of each block's view for GTKWave, by the name of its file.
  [[nodiscard]] std::map<std::string, std::string> views() const;
  void open_files(const std::filesystem::path& folder);

  /// Its time is `kForever` if nothing has failed.
  [[nodiscard]] Culprit first_failure() const;
  [[nodiscard]] bool has_failed() const { return first_failure().time != kForever; }
  /// Call this when the run ends. `end` is the time, or `kForever` if no events were left. Closes
  /// the files, and may find a further failure.
  void finish(Time end);
  /// Describes the first failure. With lockstep, it writes the cycles that led to it.
  [[nodiscard]] std::string report_failure() const;
  /// Runs the twins' `final` blocks; call it after `finish`. Returns the first such failure of each
  /// block, and a failure for each user-supplied block that has made no transfer in `done`, the
  /// activity of the whole run. A failure that `is_cut_short` explains is left out.
  std::map<std::string, std::string> conclude(Time end, const std::map<std::string, Activity>& done,
                                              bool is_cut_short);
  /// Empty unless it is recorded. Call it after `conclude`.
  [[nodiscard]] std::optional<Coverage> coverage() const;

  /// The result is keyed by the names of blocks and designs.
  [[nodiscard]] std::map<std::string, Activity> activity(Time end) const;

 private:
  struct Place {
    std::unique_ptr<Seat> seat;
    /// `choice` and `twin` are null if the seat holds the C++ block, only to record its pins.
    const TwinChoice* choice = nullptr;
    TwinCore* twin = nullptr;
    /// Set if the pins are recorded. Holds the parameters that a twin needs to replay them.
    std::optional<std::vector<Parameter>> recorded_with;
  };

  struct DesignPlace {
    std::string name;
    const Sources& sources;
    std::unique_ptr<Bench> bench;
    std::unique_ptr<TwinWaves> waves;
  };

  void report_unread_plusargs(const std::string& name, const Sources& sources,
                              const TwinLibrary& library) const;
  Place seat_twin(ClockDomain& nic, const nic::NicParams& params, const TwinChoice& choice);

  CosimulationOptions options_;
  u64 seed_;
  std::optional<Comparison> lockstep_;
  std::map<std::pair<std::string, Recipe>, std::shared_ptr<const TwinLibrary>> libraries_;
  std::vector<Place> places_;
  std::vector<DesignPlace> designs_;
  std::filesystem::path folder_;
};

}  // namespace qedsim::rtl
