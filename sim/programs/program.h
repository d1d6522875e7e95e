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
  /// The real time for which it may run, or be blocked, while no simulated time passes.
  Time spin_limit;
  /// Whether the provider may push WQEs through the doorbell.
  bool dpm;
};

/// A real program on a simulated host, with all the processes that it starts. It is over when the
/// first of them is.
class Program final : public Component, public Waiter {
 public:
  struct Ending {
    std::string status;
    std::optional<int> exit_code;
    Time time{};
  };

  Program(sim::Host& host, platform::Cpu& cpu, const std::string& name, ProgramOptions options);
  ~Program() override;

  /// Blocks until the NIC has started, and the host answers for its address.
  void prepare_host();
  /// Blocks until the program has ended and all that it had is given back. The variables of
  /// `invocation` are added to those of the simulator.
  void run(Invocation invocation);
  /// Kills what is left of it. Only the first ending counts.
  void end(std::string status, std::optional<int> exit_code = std::nullopt);
  [[nodiscard]] const std::optional<Ending>& ending() const { return ending_; }
  /// For the end of the run. Its threads stay where they are, for the stall report.
  void kill();

  [[nodiscard]] Time local_time() const override { return cpu_.now(); }
  void list_waits(std::vector<Wait>& waits) const override;

  // For its processes and threads.
  [[nodiscard]] sim::Host& host() const { return host_; }
  [[nodiscard]] platform::Cpu& cpu() const { return cpu_; }
  [[nodiscard]] World& world() const { return *world_; }
  [[nodiscard]] const ProgramOptions& options() const { return options_; }
  Audience& audience() { return audience_; }
  /// The thread is one of `parent`, unless it turns out to be a new process.
  void start_thread(Descriptor socket, const std::shared_ptr<Process>& parent, int pid = 0);
  void on_process_ended(int pid);
  void on_hang(const std::string& cause);
  /// Empty texts are dropped.
  void warn_once(const std::string& text);

 private:
  void complete_environment(std::map<std::string, std::string>& variables) const;
  [[nodiscard]] std::string last_error_line() const;

  sim::Host& host_;
  platform::Cpu& cpu_;
  ProgramOptions options_;
  std::shared_ptr<World> world_;
  std::filesystem::path errors_;
  std::optional<Child> child_;
  std::optional<Ending> ending_;
  std::set<std::string> warnings_;

  Audience audience_;
  std::list<Thread> threads_;
  platform::WaitQueue thread_ended_;
};

}  // namespace qedsim::programs
