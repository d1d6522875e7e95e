// From SystemVerilog to a loaded twin. Our twins and users' take the same path, so any parameters
// can be had without rebuilding qedsim.
#pragma once

#include "rtl/verilate/library.h"

namespace qedsim::rtl {

/// A user's block. With no files, it is our twin.
struct Design {
  std::vector<std::filesystem::path> files;
  std::string top;  ///< If empty, the one module that no other uses.
  std::vector<std::filesystem::path> include_dirs;
  std::vector<Parameter> parameters;  ///< They win over those that follow from the NIC.

  /// A folder of includes may hold a module that is then taken in place of one of ours.
  [[nodiscard]] bool has_users_sources() const { return !files.empty() || !include_dirs.empty(); }
  auto operator<=>(const Design&) const = default;
};

struct Recipe {
  Design design;
  std::vector<Parameter> nic_parameters;
  /// Those of a NIC that nobody has changed. A module may lack a parameter that has this value.
  std::vector<Parameter> usual_parameters;
  bool waves = false;
  bool coverage = false;

  auto operator<=>(const Recipe&) const = default;
};

/// Is told when a build starts, and of Verilator's warnings.
using BuildLog = std::function<void(const std::string& message)>;

/// Builds the twin unless the cache has it, and loads it. Throws an InputError with Verilator's own
/// words, or with what is wrong with the module's ports or parameters.
std::shared_ptr<const TwinLibrary> load_twin(const Pinout& pinout, const Recipe& recipe,
                                             const BuildLog& log = {});

/// Changes with any edit that changes the twin, in whichever file. It runs Verilator, but compiles
/// nothing. Throws an InputError with Verilator's own words.
std::string digest_of_twin(const std::string& block, const Recipe& recipe);

}  // namespace qedsim::rtl
