#pragma once

#include <map>

#include "rtl/seat/choice.h"
#include "rtl/seat/lockstep.h"
#include "rtl/seat/twin_waves.h"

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
  BuildLog log;
};

/// The activity of one block's twins, summed over all NICs.
struct Activity {
  u64 cycles = 0;  ///< The cycles in which the twins were clocked.
  std::map<std::string, u64> port_transfers;

  [[nodiscard]] u64 transfers() const;
};

/// Returns what must be built for `choice` on a NIC with these parameters.
Recipe recipe_for(const TwinChoice& choice, const nic::NicParams& params, bool waves = false);

/// The twins of one run.
class Cosimulation {
 public:
  Cosimulation(CosimulationOptions options, u64 seed, std::optional<Comparison> lockstep);
  ~Cosimulation();

  /// Builds the chosen twins, or finds them in the cache, and puts them in place of their C++
  /// blocks. A block that this NIC lacks is skipped. Call it during elaboration. Throws an
  /// InputError.
  void populate(ClockDomain& nic, const nic::NicParams& params,
                const std::vector<const TwinChoice*>& choices);

  /// Returns the path of each twin's block, paired with the twin's internal signals.
  [[nodiscard]] std::vector<std::pair<std::string, TwinWaves*>> waves() const;
  /// The names of the files that co-simulation may write in the output folder.
  [[nodiscard]] std::vector<std::string> file_names() const;
  void open_files(const std::filesystem::path& folder);

  [[nodiscard]] bool has_failed() const;
  /// Call this when the run ends. `end` is the time, or `kForever` if no events were left. Closes
  /// the files, and returns the first failure of any twin.
  std::optional<std::string> finish(Time end);
  /// Runs the twins' `final` blocks; call it after `finish`. Returns the first such failure of each
  /// block, and a failure for each user-supplied block that has made no transfer.
  std::vector<std::string> conclude(Time end);

  /// The result is keyed by block name.
  [[nodiscard]] std::map<std::string, Activity> activity() const;

 private:
  struct Place {
    std::unique_ptr<Seat> seat;
    /// `choice` and `twin` are null if the seat holds the C++ block, only to record its pins.
    const TwinChoice* choice = nullptr;
    TwinCore* twin = nullptr;
    /// Set if the pins are recorded. Holds the parameters that a twin needs to replay them.
    std::optional<std::vector<Parameter>> recorded_with;
  };

  Place seat_twin(ClockDomain& nic, const nic::NicParams& params, const TwinChoice& choice);

  CosimulationOptions options_;
  u64 seed_;
  std::optional<Comparison> lockstep_;
  std::map<std::pair<std::string, Recipe>, std::shared_ptr<const TwinLibrary>> libraries_;
  std::vector<Place> places_;
  std::filesystem::path folder_;
};

}  // namespace qedsim::rtl
