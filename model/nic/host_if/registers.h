#pragma once

#include "model/nic/completion/cnq.h"
#include "model/nic/slow_path/slow_path.h"

namespace qedsim::nic {

/// Decodes writes to the register BAR, one a cycle, and hands each to the block that it concerns.
class Registers : public Block {
 public:
  using Block::Block;

  Input<MmioWrite> in{this, "in_write"};
  Output<SlowPath::HostWrite> slow_path{this};
  Output<Cnq::HostWrite> cnq{this};
  Output<RegisterWrite> status_addresses{this};
  Output<RegisterWrite> connection_pages{this};
  Output<RegisterWrite> tid_pages{this};
  Output<RegisterWrite> ll2_buffers{this};
  Output<RegisterWrite> ll2_descriptors{this};

 private:
  void step(Cycle now) override;
  bool route(const MmioWrite& write);

  Counter ignored_{this, "ignored", "Writes with an offset or size that no register has"};
};

}  // namespace qedsim::nic
