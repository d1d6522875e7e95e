#pragma once

#include <list>
#include <set>

#include "hal/base/wait.h"
#include "sim/programs/child.h"
#include "sim/programs/world.h"

namespace qedsim::programs {

class Process;
class Thread;

struct ProgramOptions {
  /// The real time for which the program may run, or be blocked, while no simulated time passes.
  Time spin_limit;
  /// Whether the provider may push WQEs through the doorbell.
  bool dpm;
};

/// A real program on a simulated host, with all the processes that it starts. The program ends when
/// its initial process does.
class Program final : public Component, public Waiter {
 public:
  struct Ending {
    std::string status;
    std::optional<int> exit_code;
    Time time{};
  };

  Program(sim::Host& host, platform::Cpu& cpu, const std::string& name, ProgramOptions options);
  ~Program() override;

  /// Blocks until the NIC has started and the host answers address resolution requests.
  void prepare_host();
  /// Blocks until the program has ended and its resources are released. The environment variables
  /// of `invocation` are added to those of the simulator.
  void run(Invocation invocation);
  /// Records how the program ended and kills its remaining processes. Later calls do nothing.
  void end(std::string status, std::optional<int> exit_code = std::nullopt);
  [[nodiscard]] const std::optional<Ending>& ending() const { return ending_; }
  /// Kills the processes at the end of the run. The Thread objects remain, for the stall report.
  void kill();

  [[nodiscard]] Time local_time() const override { return cpu_.now(); }
  void list_waits(std::vector<Wait>& waits) const override;

  // Process and Thread use the members below.
  [[nodiscard]] sim::Host& host() const { return host_; }
  [[nodiscard]] platform::Cpu& cpu() const { return cpu_; }
  [[nodiscard]] World& world() const { return *world_; }
  [[nodiscard]] const ProgramOptions& options() const { return options_; }
  ThreadGroup& thread_group() { return thread_group_; }
  /// Starts serving `socket`. The thread belongs to `parent`, unless its first request is
  /// kStartProcess.
  void start_thread(Descriptor socket, const std::shared_ptr<Process>& parent, int pid = 0);
  void on_process_ended(int pid);
  void on_hang(const std::string& cause);
  /// Logs each distinct warning once, and ignores an empty text.
  void warn_once(const std::string& text);

 private:
  void complete_environment(std::map<std::string, std::string>& variables) const;

  sim::Host& host_;
  platform::Cpu& cpu_;
  ProgramOptions options_;
  std::shared_ptr<World> world_;
  std::filesystem::path errors_;
  std::optional<Child> child_;
  std::optional<Ending> ending_;
  std::set<std::string> warnings_;

  ThreadGroup thread_group_;
  std::list<Thread> threads_;
  platform::WaitQueue thread_ended_;
};

}  // namespace qedsim::programs
