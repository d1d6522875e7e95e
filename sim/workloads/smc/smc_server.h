#pragma once

#include "sim/workloads/smc/smc_half.h"

namespace qedsim::sim {

/// The servers of the `smc` workload on one host. They read and check the streams.
class SmcServer final : public SmcHalf {
 public:
  SmcServer(const SmcSpec& spec, const Site& site);

  void set_up() override;
  void wind_down() override;

 private:
  void listen(Lane& lane);
  void run_lane(Lane& lane) override;
  smc::Status read_stream(Lane& lane, Flow& flow);
};

}  // namespace qedsim::sim
