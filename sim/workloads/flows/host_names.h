#pragma once

#include "sim/workloads/pairing.h"

namespace qedsim::sim {

/// How a file of flows names their ends: by a host's or a NIC's name, or by a host's number.
class HostNames {
 public:
  explicit HostNames(const Plan& plan) : plan_(plan), by_name_(plan.fabric->host_nodes_by_name()) {}

  [[nodiscard]] bool contains(std::string_view name) const { return by_name_.contains(name); }

  // These throw an InputError.
  [[nodiscard]] u32 parse(std::string_view word) const;
  /// Checks that a flow can run between the two.
  [[nodiscard]] HostPair pair(u32 from, u32 to) const;

 private:
  const Plan& plan_;
  std::map<std::string, u32, std::less<>> by_name_;
};

}  // namespace qedsim::sim
