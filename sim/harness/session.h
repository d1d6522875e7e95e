#pragma once

#include <list>

#include "hal/base/wait.h"
#include "sim/harness/guard.h"
#include "sim/harness/library.h"
#include "sim/host/host.h"

namespace qedsim::harness {

/// One run of a user's driver on one NIC: the driver's threads, and how it ended. The session is
/// also ecore's CPU and PCI function, so that the threads and interrupt handlers which ecore runs
/// for the driver are under a Guard too.
class Session : public Component,
                public Waiter,
                private platform::Cpu,
                private platform::PciFunction {
 public:
  struct Ending {
    std::string status;
    std::optional<int> exit_code;
  };

  Session(sim::Adapter& adapter, platform::Cpu& cpu, Time spin_limit);

  [[nodiscard]] Time local_time() const override { return cpu_.now(); }
  void list_waits(std::vector<Wait>& waits) const override;

  /// Runs `main` on a new thread. `on_end` is called when the driver has ended, for any reason.
  void start(std::function<int()> main, std::function<void()> on_end);
  /// Ends the driver, unless it has ended already. Each of its threads stops at its next call into
  /// the harness.
  void end(Ending ending);
  [[nodiscard]] const std::optional<Ending>& ending() const { return ending_; }

  // The other members serve the functions of qedsim_driver.h. A call may end the calling thread by
  // a long jump.

  /// Ends the calling thread if the driver has ended or hung. Call it on entry from the driver.
  void enter();
  /// Ends the driver with the status `driver_error`, because it has made an invalid call.
  template <class... Args>
  [[noreturn]] void reject(fmt::format_string<Args...> format, Args&&... args) {
    fail("driver_error", fmt::format(format, std::forward<Args>(args)...));
    Guard::leave();
    std::abort();  // The harness was called from a thread that it did not start.
  }

  void sleep(Time duration);
  /// Waits on `queue`, and returns false at the deadline. `what` returns the text that follows
  /// "waits for" in a stall report, and is called only for that report.
  bool await(platform::WaitQueue& queue, Time deadline, const std::function<std::string()>& what);
  /// Writes to a BAR. The write takes simulated time, except in a callback, which cannot block.
  void write_bar(u64 address, ByteView bytes);

  [[nodiscard]] sim::Adapter& adapter() const { return adapter_; }
  [[nodiscard]] sim::Host& host() const { return adapter_.host; }
  /// `HOST` on nic0, and else `HOST.nicN`.
  [[nodiscard]] const std::string& name() const { return name_; }
  ecore_hwfn& hwfn() { return hwfn_; }
  platform::Cpu& cpu() { return *this; }
  platform::PciFunction& function() { return *this; }

 private:
  [[nodiscard]] Time now() const override { return cpu_.now(); }
  void spawn(std::function<void()> body) override;
  void spend(Time duration) override;
  bool wait(platform::WaitQueue& queue, Time deadline) override;
  void wake_all(platform::WaitQueue& queue) override { cpu_.wake_all(queue); }
  [[nodiscard]] bool halted() const override { return cpu_.halted(); }

  void write(u64 offset, ByteView bytes) override { adapter_.root_complex.write(offset, bytes); }
  u32 read(u64 offset) override;
  void on_interrupt(u16 vector, std::function<void()> handler) override;

  [[nodiscard]] bool is_over() const { return ending_ || cpu_.halted(); }
  void guard(const std::function<void()>& body);
  void prepare_to_block();
  template <class Call>
  void block(const Call& call);
  void exit_with(int code);
  void fail(std::string status, const std::string& cause);

  sim::Adapter& adapter_;
  std::string name_ = adapter_.name();
  platform::Cpu& cpu_;
  Time spin_limit_;
  std::function<void()> on_end_;
  std::optional<Ending> ending_;
  bool in_callback_ = false;
  u32 calls_after_end_ = 0;
  std::list<const std::function<std::string()>*> awaited_;
  ecore_hwfn hwfn_;
};

}  // namespace qedsim::harness
