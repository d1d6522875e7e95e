#pragma once

#include <deque>

#include "sim/fabric/crossings.h"
#include "sim/fabric/strand.h"
#include "sim/fabric/switch.h"

namespace qedsim::sim {

/// The cables and switches between the hosts. A rank builds only its own switches.
class Fabric {
 public:
  /// The end of a link: a NIC's port, or a switch's.
  struct Station {
    std::string name;              ///< `HOST.nicN`
    platform::EthernetPort* port;  ///< Null if it is on another rank.
    wire::MacAddress mac;
  };

  /// `stations` has an entry for each host node of the layout. `params`, `layout` and `border` must
  /// outlive the fabric.
  Fabric(const FabricParams& params, const FabricLayout& layout, std::span<const Station> stations,
         Border& border, u64 seed, const KernelOptions& options);

  /// This rank's switches, by node.
  [[nodiscard]] const std::map<u32, std::unique_ptr<Switch>>& switches() const { return switches_; }
  /// Two strands for each link, one for each direction, in the order of the layout's links.
  std::deque<Strand>& strands() { return strands_; }

 private:
  void add_strand(const FabricLayout::Link& link, u32 from_node, const Station& from,
                  const Station& to);

  Switch::FabricState state_;
  std::map<u32, std::unique_ptr<Switch>> switches_;
  Crossings crossings_;
  std::deque<Strand> strands_;
};

}  // namespace qedsim::sim
