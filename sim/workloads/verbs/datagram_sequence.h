#pragma once

#include <optional>
#include <set>

#include "model/transport/psn.h"

namespace qedsim::sim {

/// Numbers the datagrams of one flow by their PSNs, since they may be lost, duplicated or late.
class DatagramSequence {
 public:
  explicit DatagramSequence(u32 first_psn) : first_psn_{first_psn} {}

  /// Which message of the flow the datagram is. Empty if it has arrived before.
  std::optional<u64> identify(transport::Psn psn) {
    const transport::Psn expected = first_psn_ + static_cast<u32>(next_);
    if (psn.precedes(expected)) {
      const u64 message = next_ - (expected - psn);
      return missing_.erase(message) != 0 ? std::optional(message) : std::nullopt;
    }
    for (u32 gap = psn - expected; gap != 0; --gap) missing_.insert(next_++);
    return next_++;
  }

 private:
  transport::Psn first_psn_;
  u64 next_ = 0;
  std::set<u64> missing_;
};

}  // namespace qedsim::sim
