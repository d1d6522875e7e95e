#pragma once

#include <map>

#include "hal/platform/host.h"

namespace qedsim::smc {

/// A mutex for simulated threads, for `std::scoped_lock`. They get it in the order of their asking,
/// or all at once when the run halts.
class TurnLock {
 public:
  explicit TurnLock(platform::Cpu& cpu) : cpu_(cpu) {}

  void lock() {
    const u64 ticket = tickets_++;
    if (serving_ == ticket) return;
    std::ignore = cpu_.wait_until(waiting_[ticket], [&] { return serving_ == ticket; });
    waiting_.erase(ticket);
  }

  void unlock() {
    if (const auto next = waiting_.find(++serving_); next != waiting_.end()) {
      cpu_.wake_all(next->second);
    }
  }

 private:
  platform::Cpu& cpu_;
  u64 tickets_ = 0;
  u64 serving_ = 0;
  std::map<u64, platform::WaitQueue> waiting_;  ///< By ticket, so that only the next is woken.
};

}  // namespace qedsim::smc
