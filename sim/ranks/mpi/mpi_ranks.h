#pragma once

#include "sim/ranks/ranks.h"

namespace qedsim::sim {

/// The ranks that an MPI launcher has started. A process can construct this once.
class MpiRanks final : public Ranks {
 public:
  /// How many ranks the launcher of this process has started, or 0 if it has none that Open MPI can
  /// use. This does not start MPI.
  static u64 launched();

  MpiRanks();
  ~MpiRanks() override;

 private:
  using Clock = std::chrono::steady_clock;

  std::vector<Parcel> all_to_all(std::vector<Parcel> outgoing) override;
  void await(const std::function<bool()>& is_done);

  Clock::duration may_spin_{};
  Clock::time_point last_wait_ended_ = Clock::now();
};

}  // namespace qedsim::sim
