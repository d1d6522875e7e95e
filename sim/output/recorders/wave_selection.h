#pragma once

#include "hal/base/trace/probes.h"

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
  struct Entry {
    [[nodiscard]] std::string path() const { return scope + "." + std::string(signal->name()); }

    std::string scope;
    Signal* signal;
    std::span<const std::string> value_names;
    const CoreClock* counted_clock = nullptr;
  };

  WaveSelection(std::span<Component* const> roots, std::span<Probes* const> sources,
                const WaveOptions& options);

  std::vector<Entry> entries;
  /// The sources that have a selected signal. The others need never be watched.
  std::vector<Probes*> watched;
};

}  // namespace qedsim::sim
