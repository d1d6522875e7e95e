#pragma once

#include "sim/checkers/completion_checker.h"
#include "sim/checkers/dma_checker.h"
#include "sim/checkers/leak_checker.h"
#include "sim/host/host.h"

namespace qedsim::sim {

/// The checkers of one NIC.
class Checkers final : public Component {
 public:
  explicit Checkers(Host& host, u32 nic = 0)
      : Component(&host, host.adapters()[nic].numbered("checkers")),
        host_(host),
        adapter_(host.adapters()[nic]) {
    for (NicChecker* checker : all_) adapter_.root_complex.bus().add(*checker);
  }

  /// Runs the leak check. Call this after every workload has ended.
  void audit() {
    if (ecore_hwfn* function = adapter_.device ? adapter_.device->hwfn() : adapter_.released) {
      leaks_.audit(function, adapter_.residents());
    }
  }

  [[nodiscard]] const Checker& completions() const { return completions_; }
  [[nodiscard]] const Checker& dma() const { return dma_; }
  [[nodiscard]] std::span<NicChecker* const> all() const { return all_; }

 private:
  Host& host_;
  Adapter& adapter_;
  CompletionChecker completions_{this, host_.memory()};
  DmaChecker dma_{this, host_.memory(), host_.spec().has_own_driver};
  LeakChecker leaks_{this, host_.memory(), host_.spec().has_own_driver};
  std::array<NicChecker*, 3> all_{&completions_, &dma_, &leaks_};
};

}  // namespace qedsim::sim
