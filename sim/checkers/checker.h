#pragma once

#include "hal/base/component.h"
#include "hal/hsi/ramrod_data.h"
#include "sim/host/bus_watch.h"

namespace qedsim::sim {

/// Checks one invariant of one NIC. A checker sees only the NIC's PCIe traffic and the host's
/// state. It never looks inside the NIC and shares no code with the blocks, so a bug in a block
/// cannot also disable the check.
class Checker : public Component, public BusListener {
 public:
  Checker(Component* parent, std::string label, const HostMemory& memory)
      : Component(parent, std::move(label)), memory_(memory) {}

  [[nodiscard]] u64 violations() const { return *violations_; }
  [[nodiscard]] const std::string& first_violation() const { return first_violation_; }

 protected:
  template <class... Args>
  void report_violation(fmt::format_string<Args...> format, Args&&... args) {
    std::string text = fmt::format(format, std::forward<Args>(args)...);
    log(violations() == 0 ? LogLevel::kError : LogLevel::kInfo, "{}", text);
    if (violations() == 0) first_violation_ = std::move(text);
    ++violations_;
  }

  [[nodiscard]] const HostMemory& memory() const { return memory_; }

  /// Reads one entry of a page buffer list. Returns nothing if no host memory is at that address.
  [[nodiscard]] std::optional<u64> pbl_entry(u64 pbl_address, u64 index) const {
    const auto entry = decode<hsi::Word>(memory_.view(pbl_address + index * hsi::kPblEntryBytes));
    return entry ? std::optional(entry->value) : std::nullopt;
  }

 private:
  const HostMemory& memory_;
  std::string first_violation_;
  Counter violations_{this, "violations", "Violations found; any one fails the run"};
};

}  // namespace qedsim::sim
