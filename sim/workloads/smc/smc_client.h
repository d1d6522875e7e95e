#pragma once

#include "sim/workloads/smc/smc_half.h"

namespace qedsim::sim {

/// The clients of the `smc` workload on one host. They connect and write.
class SmcClient final : public SmcHalf {
 public:
  SmcClient(const SmcSpec& spec, const Site& site);

  void set_up() override;

 private:
  void run_lane(Lane& lane) override;
  /// Returns false if the flow has failed.
  bool connect(Lane& lane, Flow& flow);
  smc::Status write_stream(Lane& lane, Flow& flow);
  smc::Status write_message(Lane& lane, Flow& flow, u64 message);
};

}  // namespace qedsim::sim
