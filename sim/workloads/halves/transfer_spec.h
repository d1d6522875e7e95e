#pragma once

#include "sim/workloads/pairing.h"
#include "sim/workloads/payload.h"

namespace qedsim::sim {

/// A workload in which each flow moves one payload between two hosts, over a connection of its own.
class TransferSpec : public PairedSpec {
 public:
  struct PlannedFlow {
    HostPair hosts;
    u32 number;                  ///< Among the flows of its pair of hosts.
    std::filesystem::path sink;  ///< Empty for none.
    // An end on a live peer has no half.
    std::optional<HalfPlan::Place> source;
    std::optional<HalfPlan::Place> target;
  };

  // These are known once it is planned.
  /// The flows of each pair of hosts follow one another.
  [[nodiscard]] const std::vector<PlannedFlow>& flows() const { return flows_; }
  [[nodiscard]] const Payload& payload() const { return payload_; }

 protected:
  /// Which ends of a flow get a half to themselves. The others share one with the flows that have
  /// the same role on their host.
  enum class OwnHalf : u8 { kNeither, kSource, kBoth };

  /// Lists the flows, claims their sink files and divides them among halves.
  void plan_flows(Plan& plan, std::span<const HostPair> pairs, u32 flows_per_pair,
                  const Param<Text>& sink_file, OwnHalf own_half);

  [[nodiscard]] bool is_source(const Site& site) const {
    return halves_[site.half].role == HalfPlan::Role::kSource;
  }

  Payload payload_;

 private:
  [[nodiscard]] bool supports_any_nic() const override { return true; }

  std::vector<PlannedFlow> flows_;
};

}  // namespace qedsim::sim
