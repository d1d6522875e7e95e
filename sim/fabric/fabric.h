#pragma once

#include <deque>

#include "sim/fabric/strand.h"
#include "sim/fabric/switch.h"

namespace qedsim::sim {

/// The cables and switches between the hosts.
class Fabric {
 public:
  /// The end of a link: a NIC's port, or a switch's.
  struct Station {
    std::string name;  ///< `HOST.nicN`
    platform::EthernetPort* port;
    wire::MacAddress mac;
  };

  /// `stations` has an entry for each host node of the layout. `params` and `layout` must outlive
  /// the fabric.
  Fabric(const FabricParams& params, const FabricLayout& layout, std::span<const Station> stations,
         u64 seed, const KernelOptions& options);

  [[nodiscard]] const std::vector<std::unique_ptr<Switch>>& switches() const {
    return state_.switches;
  }
  /// Two strands for each link, one for each direction, in the order of the layout's links.
  std::deque<Strand>& strands() { return strands_; }

 private:
  Switch::FabricState state_;
  std::deque<Strand> strands_;
};

}  // namespace qedsim::sim
