#pragma once

#include <set>
#include <unordered_map>

#include "model/kernel/port.h"

namespace qedsim::nic {

/// One timer for each requester. It takes one setting and reports one expiry a cycle.
class Timers : public Block {
 public:
  /// Replaces the icid's earlier setting. `kNever` stops its timer.
  struct Setting {
    u16 icid;
    Cycle due;
  };

  struct Expiry {
    u16 icid;
  };

  struct Counters {
    Component* owner;
    Counter expired{owner, "expired", "Timers that ran out"};
  };

  using Block::Block;

  Input<Setting> settings{this, "in_setting"};
  Output<Expiry> expiries{this};

 private:
  void step(Cycle now) override;
  void stop(u16 icid);

  std::set<std::pair<Cycle, u16>> by_time_;
  std::unordered_map<u16, Cycle> by_icid_;

  Counters counters_{this};
};

}  // namespace qedsim::nic
