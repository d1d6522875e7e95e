#pragma once

#include "hal/platform/host.h"

namespace qedsim::sim {

/// Starts threads and waits for all of them. `join` returns early when the run halts, so the group
/// must not be a local variable of the thread that waits.
class ThreadGroup {
 public:
  explicit ThreadGroup(platform::Cpu& cpu) : cpu_(cpu) {}

  void spawn(std::function<void()> body) {
    ++running_;
    cpu_.spawn([this, body = std::move(body)] {
      if (!cpu_.halted()) body();
      if (--running_ == 0) cpu_.wake_all(ended_);
    });
  }

  void join() {
    std::ignore = cpu_.wait_until(ended_, [&] { return running_ == 0; });
  }

 private:
  platform::Cpu& cpu_;
  std::size_t running_ = 0;
  platform::WaitQueue ended_;
};

}  // namespace qedsim::sim
