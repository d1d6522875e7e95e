#pragma once

#include <list>
#include <set>

#include "hal/base/wait.h"
#include "sim/programs/debug/crash.h"
#include "sim/programs/host/world.h"
#include "sim/programs/real_process.h"

namespace qedsim::programs {

class Thread;

struct ProgramOptions {
  /// The real time for which the program may run, or be blocked, while no simulated time passes.
  Time spin_limit;
  /// Whether the provider may push WQEs through the doorbell.
  bool dpm;
  /// Whether the initial process waits for gdb.
  bool debug;
};

/// A real program on a simulated host, with all the processes that it starts there or, by `ssh`, on
/// other hosts. The program ends when its initial process does.
class Program final : public Component, public Waiter {
 public:
  struct Ending {
    std::string status;
    std::optional<int> exit_code;
    Time time{};
  };

  Program(sim::Adapter& adapter, const Cluster& cluster, const std::string& name,
          ProgramOptions options);
  ~Program() override;

  /// Blocks until the NIC has started, and the host answers address resolution and TCP.
  void prepare_host();
  /// Blocks until the program has ended and its resources are released. The environment variables
  /// of `invocation` are added to those of the simulator.
  void run(Invocation invocation);
  /// Records how the program ended and kills its remaining processes. Later calls do nothing.
  void end(std::string status, std::optional<int> exit_code = std::nullopt);
  [[nodiscard]] const std::optional<Ending>& ending() const { return ending_; }
  /// Kills the processes at the end of the run. The Thread objects remain, for the stall report.
  void kill();

  [[nodiscard]] sim::Adapter& adapter() const { return adapter_; }
  [[nodiscard]] Time local_time() const override { return cpu_.now(); }
  void list_waits(std::vector<Wait>& waits) const override;

  // Process and Thread use the members below.
  [[nodiscard]] const ProgramOptions& options() const { return options_; }
  // These two wait, in real time, until the newcomer has made its first request.
  void start_process(RealProcess real);
  void start_thread(std::shared_ptr<RealProcess> real, std::shared_ptr<Process> process, int tid);
  /// Executes kLoginSystemCall.
  void log_in(Syscall& call);
  void on_process_ended(const RealProcess& real);
  void on_crash(const RealProcess& real, int tid, const Crash& crash);
  void on_hang(const RealProcess& real, int tid, const std::string& cause);
  /// Logs each distinct warning once, and ignores an empty text.
  void warn_once(const sim::Adapter& adapter, const std::string& text);
  /// Names `adapter` for a message, unless it is the program's own.
  [[nodiscard]] std::string place_of(const sim::Adapter& adapter) const;

  Counter stale_regions{this, "stale_regions",
                        "Regions and queues that the NIC used after their pages were unmapped"};

 private:
  RealProcess start_command(sim::Adapter& adapter, const Invocation& invocation);
  void await_debugger(const RealProcess& real) const;

  sim::Adapter& adapter_;
  platform::Cpu& cpu_;
  ProgramOptions options_;
  std::shared_ptr<World> world_;
  Invocation invocation_;
  int initial_pid_ = 0;
  std::optional<Ending> ending_;
  std::set<std::string> warnings_;

  /// The hosts that it has run on.
  std::vector<Machine*> machines_;
  std::vector<std::shared_ptr<RealProcess>> living_;
  std::list<Thread> threads_;
  platform::WaitQueue thread_ended_;
};

}  // namespace qedsim::programs
