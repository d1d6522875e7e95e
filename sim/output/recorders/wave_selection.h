#pragma once

#include <map>

#include "hal/base/trace/probes.h"
#include "sim/ranks/ranks.h"

namespace qedsim::sim {

struct WaveOptions {
  /// Whether the scopes select the signal with this dotted path.
  [[nodiscard]] bool selects(const std::string& path) const;

  bool vcd = false;
  bool fst = false;
  /// Glob patterns over dotted signal paths. With none, every signal is selected.
  std::vector<std::string> scopes;
  Time from{};
  Time to = kForever;
};

/// The signals of `roots` and of `sources` that the options select, with those of each scope
/// together. Throws an InputError for a pattern that selects none.
struct WaveSelection {
  /// A signal, as the files declare it.
  struct Declaration {
    [[nodiscard]] std::string path() const { return scope + "." + name; }
    void serialize(auto& archive) { archive(scope, name, width, value_names, counted_clock.hertz); }

    std::string scope;
    std::string name;
    unsigned width = 0;
    std::vector<std::string> value_names;
    Frequency counted_clock;  ///< Zero unless the signal counts that clock's cycles.
  };

  /// Collective. `roots` are by their position among those of all ranks.
  WaveSelection(Ranks& ranks, const std::map<u32, Component*>& roots,
                std::span<Probes* const> sources, const WaveOptions& options);

  /// Of all ranks, and only on the first.
  std::vector<Declaration> declarations;
  /// This rank's signals, each with its index among the declarations.
  std::vector<std::pair<Signal*, u32>> traced;
  /// The sources that have a selected signal. The others need never be watched.
  std::vector<Probes*> watched;
};

}  // namespace qedsim::sim
