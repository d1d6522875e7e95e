#pragma once

#include "sim/faults/faulty_drivers.h"
#include "sim/faults/faulty_firmware.h"
#include "sim/faults/faulty_link.h"
#include "sim/host/host.h"

namespace qedsim::sim {

/// Installs a scenario's fault rules on links, firmware and drivers. A link or a NIC that no rule
/// names is left untouched.
class Faults final : public Component {
 public:
  /// In `strands`, the two directions of each link are adjacent. Throws an InputError if a rule
  /// names a host or a link that does not exist.
  Faults(std::span<const std::unique_ptr<FaultRule>> rules,
         std::span<const std::unique_ptr<Host>> hosts, std::deque<Strand>& strands, u64 seed,
         const KernelOptions& options);

  [[nodiscard]] const std::deque<FaultTally>& tallies() const { return tallies_; }
  /// Returns null unless some rule applies to a link.
  Domain* calendar() { return calendar_ ? &*calendar_ : nullptr; }

 private:
  void place_on_links(FaultTally& tally);
  void place_on_link(FaultTally& tally, std::size_t outward);
  void place_on_hosts(FaultTally& tally);
  void watch_qps();

  /// The NICs and switches that a name in the rule's `link` key refers to.
  [[nodiscard]] std::set<std::string> ends_named(const FaultRule& rule,
                                                 const std::string& name) const;
  FaultyStrand& faulty_strand(std::size_t index);

  std::span<const std::unique_ptr<Host>> hosts_;
  std::deque<Strand>& strands_;
  u64 seed_;
  std::deque<FaultTally> tallies_;
  QpDirectories directories_;
  std::optional<FaultCalendar> calendar_;
  std::map<std::size_t, FaultyStrand> faulty_strands_;
  std::map<std::string, FaultyFirmware> faulty_firmware_;  ///< By NIC.
  std::map<std::string, FaultyDrivers> faulty_drivers_;    ///< By host.
};

}  // namespace qedsim::sim
