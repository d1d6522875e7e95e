#pragma once

#include "sim/faults/faulty_drivers.h"
#include "sim/faults/faulty_firmware.h"
#include "sim/faults/faulty_link.h"
#include "sim/host/host.h"

namespace qedsim::sim {

/// Installs a scenario's fault rules on links, firmware and drivers. A link or a NIC that no rule
/// names is left untouched. Each rank checks all rules, and installs them on its own parts.
class Faults final : public Component {
 public:
  /// What the rules are installed on.
  struct Targets {
    std::span<const HostSpec> specs;
    /// Those of other ranks are null.
    std::span<const std::unique_ptr<Host>> hosts;
    const FabricLayout& layout;
    /// The two directions of each link are adjacent.
    std::deque<Strand>& strands;
    Border& border;
  };

  /// Throws an InputError if a rule names a host or a link that does not exist.
  Faults(std::span<const std::unique_ptr<FaultRule>> rules, const Targets& targets, u64 seed,
         const KernelOptions& options);

  /// Collective. Adds the other ranks' counts to the tallies of the first.
  void gather_tallies();

  [[nodiscard]] const std::deque<FaultTally>& tallies() const { return tallies_; }
  /// Returns null unless some rule applies to a link.
  Domain* calendar() { return calendar_ ? &*calendar_ : nullptr; }

 private:
  void place_on_links(FaultTally& tally);
  void place_on_link(FaultTally& tally, std::size_t outward);
  void place_on_hosts(FaultTally& tally);
  void watch_qps();
  void take(const ReverseEffect& effect);

  /// The NICs and switches that a name in the rule's `link` key refers to.
  [[nodiscard]] std::set<std::string> ends_named(const FaultRule& rule,
                                                 const std::string& name) const;
  /// Returns null if the strand is another rank's.
  FaultyStrand* faulty_strand(std::size_t index);
  [[nodiscard]] QpDirectories::View qps_seen_from(const Strand& strand) const;

  Targets targets_;
  u64 seed_;
  std::deque<FaultTally> tallies_;
  std::optional<FaultCalendar> calendar_;
  std::optional<QpDirectories> directories_;  ///< Empty unless a rule names a QP or a PSN.
  std::map<std::size_t, FaultyStrand> faulty_strands_;
  std::map<std::string, FaultyFirmware> faulty_firmware_;  ///< By NIC.
  std::map<std::string, FaultyDrivers> faulty_drivers_;    ///< By host.
};

}  // namespace qedsim::sim
