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

/// What the twins of one block have done, on all NICs together.
struct Activity {
  u64 cycles = 0;  ///< For which they were clocked.
  std::map<std::string, u64> port_transfers;

  [[nodiscard]] u64 transfers() const;
};

/// What is built for that choice on a NIC with these parameters.
Recipe recipe_for(const TwinChoice& choice, const nic::NicParams& params, bool waves = false);

/// The twins of one run.
class Cosimulation {
 public:
  Cosimulation(CosimulationOptions options, u64 seed, std::optional<Comparison> lockstep);
  ~Cosimulation();

  /// Builds the chosen twins, or finds them in the cache, and seats them. A block that
  /// this NIC lacks is left out. Call it during elaboration. Throws an InputError.
  void populate(ClockDomain& nic, const nic::NicParams& params,
                const std::vector<const TwinChoice*>& choices);

  /// The inner signals of each twin, after the path of its block.
  [[nodiscard]] std::vector<std::pair<std::string, TwinWaves*>> waves() const;
  /// The files that it may write in the output folder.
  [[nodiscard]] std::vector<std::string> file_names() const;
  void open_files(const std::filesystem::path& folder);

  [[nodiscard]] bool has_failed() const;
  /// The run is over: at `end`, or at `kForever` if nothing was left that could happen. Closes the
  /// files, and returns the first failure of any twin.
  std::optional<std::string> finish(Time end);
  /// After `finish`: runs the `final` blocks. Returns the first failure in those of each block, and
  /// one for each user's block that has made no transfer.
  std::vector<std::string> conclude(Time end);

  /// By block.
  [[nodiscard]] std::map<std::string, Activity> activity() const;

 private:
  struct Place {
    std::unique_ptr<Seat> seat;
    /// These two are null where the C++ block is seated, only to be recorded.
    const TwinChoice* choice = nullptr;
    TwinCore* twin = nullptr;
    /// Set if its pins are recorded: the parameters that a twin needs to replay them.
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
