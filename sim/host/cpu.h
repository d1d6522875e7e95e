#pragma once

#include <map>
#include <optional>
#include <set>
#include <systemc>

#include "hal/platform/host.h"
#include "sim/host/stacks.h"

namespace qedsim::sim {

/// Runs the threads of every host, each as if it had a CPU core of its own.
///
/// SystemC does not define the order of processes at one instant, so this class imposes one: first
/// all DMA, then the threads in the order of their creation. The order of one host's threads thus
/// does not depend on which other hosts this process simulates.
class Cpu final : public sc_core::sc_module, public platform::Cpu {
 public:
  /// All threads after the first `kThreadsWithLargeStacks` get stacks of `later_stack_bytes`.
  explicit Cpu(const sc_core::sc_module_name& name, u64 later_stack_bytes = kLargeStackBytes);

  [[nodiscard]] Time now() const override;
  void spawn(std::function<void()> body) override;
  void spend(Time duration) override;
  [[nodiscard]] bool wait(platform::WaitQueue& queue, Time deadline) override;
  void wake_all(platform::WaitQueue& queue) override;
  [[nodiscard]] bool halted() const override { return halted_; }

  /// Lets every thread run to its end, in no simulated time. Call it while SystemC is paused.
  void halt_threads();

  /// Rethrows the first exception that escaped from a thread, if any. Such an exception pauses
  /// SystemC.
  void rethrow_failure();

  /// When a thread last ran.
  [[nodiscard]] Time last_activity() const { return last_activity_; }

 private:
  struct Thread {
    sc_core::sc_event resume;
    std::function<void()> body;  ///< Empty while the thread is free for reuse.
    u64 birth = 0;               ///< How many bodies were spawned before this one.
    Time due = kForever;
    bool woken = false;  ///< Its last wait was ended by `wake_all`, and not by the deadline.
    bool has_process = false;
    std::optional<StackCanary> canary;
  };

  SC_HAS_PROCESS(Cpu);
  void dispatch();
  void make_process(u32 id);
  [[nodiscard]] u64 stack_bytes_of(u32 id) const;
  void run_thread(u32 id);
  void block_until(Time due);
  void make_due(u32 id, Time due);
  void schedule_dispatch();

  u64 later_stack_bytes_;
  std::vector<std::unique_ptr<Thread>> threads_;
  std::set<u32> spare_;
  u64 births_ = 0;
  std::map<std::pair<Time, u64>, u32> due_;  ///< The threads, by their `due` and their `birth`.
  std::optional<u32> running_;
  sc_core::sc_event dispatch_;
  Time settled_at_{-1};  ///< The latest instant whose first delta cycle has been skipped.
  Time last_activity_{};
  std::exception_ptr failure_;
  bool halted_ = false;
};

}  // namespace qedsim::sim
