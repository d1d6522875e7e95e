#pragma once

#include <map>

#include "hal/platform/host.h"

namespace qedsim::smc {

/// A FIFO mutex for simulated threads, for use with `std::scoped_lock`. When the run halts, all
/// waiting threads proceed at once.
class TicketLock {
 public:
  explicit TicketLock(platform::Cpu& cpu) : cpu_(cpu) {}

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
  /// One queue per ticket, so that only the next thread is woken.
  std::map<u64, platform::WaitQueue> waiting_;
};

}  // namespace qedsim::smc
