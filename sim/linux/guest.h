#pragma once

#include <poll.h>

#include "hal/base/wait.h"
#include "sim/linux/boot.h"
#include "sim/linux/calendar.h"
#include "sim/linux/console.h"
#include "sim/linux/pci_slot.h"
#include "sim/programs/watchdog.h"

namespace qedsim::uml {

/// Linux on a simulated host. One thread of the simulation serves the kernel, and blocks the whole
/// simulation while the kernel runs. The kernel stays up until the run ends, even if its command
/// has ended.
class Guest final : public Component, public Waiter {
 public:
  struct Ending {
    std::string status;
    std::optional<int> exit_code;
    Time time{};
  };

  /// Starts nothing. `on_ending` is called whenever `ending` has changed.
  Guest(sim::Host& host, platform::Cpu& cpu, GuestOptions options, std::function<void()> on_ending);

  /// Blocks until the guest is ready for its command, or has ended.
  void boot();
  /// Blocks until the command has ended.
  void run_command();
  /// Ends the workload well, whether or not the command has ended.
  void wind_down() { end({"ok"}); }
  /// Kills the kernel, at the end of the run.
  void power_off();

  /// A fault of the kernel replaces an earlier `ok`.
  [[nodiscard]] const std::optional<Ending>& ending() const { return ending_; }

  [[nodiscard]] Time local_time() const override { return cpu_.now(); }
  void list_waits(std::vector<Wait>& waits) const override;

 private:
  enum class Phase : u8 { kBooting, kReady, kStartIsDue, kStarted };

  void start_kernel();
  void serve();
  void serve_message();
  void on_news(const Calendar::News& news);
  void on_report(u64 broadcast);
  /// Lets simulated time pass while the kernel waits, and interrupts it meanwhile.
  void sleep();
  [[nodiscard]] bool has_interrupt();
  void interrupt();
  void end(Ending ending);
  void fail(const GuestFailure& failure);
  [[nodiscard]] GuestFailure failure_of_ended_kernel();

  // These block in real time.
  /// Returns the position of a descriptor that is readable. The console is copied meanwhile.
  std::size_t await_any(std::vector<pollfd> descriptors);
  void check_for_hang();
  void await_debugger() const;

  sim::Host& host_;
  platform::Cpu& cpu_;
  GuestOptions options_;
  std::function<void()> on_ending_;

  GuestMemory memory_;
  std::optional<BootFolder> boot_folder_;
  std::optional<Console> console_;
  std::optional<Calendar> calendar_;
  std::deque<PciSlot> slots_;
  std::optional<KernelProcess> kernel_;

  Phase phase_ = Phase::kBooting;
  bool has_calendar_started_ = false;
  std::optional<Ending> ending_;
  platform::WaitQueue wake_kernel_;
  platform::WaitQueue progressed_;

  std::optional<programs::Watchdog> watchdog_;
  /// The simulated time at which the watchdog began to count, and when it is next asked.
  Time watched_time_{-1};
  std::chrono::steady_clock::time_point next_check_;
};

}  // namespace qedsim::uml
