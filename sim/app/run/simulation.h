#pragma once

#include "sim/app/run/supervisor.h"
#include "sim/app/run/windows.h"
#include "sim/checkers/checkers.h"
#include "sim/checkers/wire_checker.h"
#include "sim/fabric/fabric.h"
#include "sim/faults/faults.h"
#include "sim/host/cpu.h"
#include "sim/host/host.h"
#include "sim/host/host_set.h"
#include "sim/live_peer/pacer.h"
#include "sim/live_peer/timed_port.h"
#include "sim/rtl_peer/inline_port.h"
#include "sim/scenario/scenario.h"

namespace qedsim::sim {

/// The hosts, fabric and workloads that a scenario describes. SystemC elaborates once per process,
/// so a process can have only one Simulation. With several ranks, each has one, which builds only
/// that rank's parts. The constructor and `run` are then collective.
///
/// Parts are listed by their position, which is the same on every rank. It is the node of a host, a
/// NIC or a switch. The designs in cables come after all nodes, and the faults last.
class Simulation {
 public:
  /// Why the run ended. A workload that had not ended by then gets this as its status.
  enum class Ending : u8 {
    kFinished,
    kTimeout,
    kStalled,
    kInterrupted,
    kWallLimit,
    kRtlFailed,
    kWireViolation,
    kPeerFailed
  };

  static constexpr u32 kPositionOfFaults = ~u32{0};

  /// Called periodically with SystemC's time. It ends the run, on all ranks, by returning an
  /// Ending.
  using Monitor = std::function<std::optional<Ending>(Time)>;
  /// Gives the time of the first failure of this rank's RTL, or `kForever`.
  using RtlWatch = std::function<Time()>;

  /// Touches no file. Sink files are created in `output_folder` during `run`.
  Simulation(const Scenario& scenario, std::filesystem::path output_folder,
             const KernelOptions& options = {}, Ranks& ranks = Ranks::alone());
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  ~Simulation();

  /// Must come before `run` if there are live or timed peers. Throws an InputError.
  void connect_live_peers(const TimedPort::Watch& watch);
  void run(const Monitor& monitor = {}, const RtlWatch& rtl = {});
  /// How far beyond the time of one call of the monitor any event can be simulated before the next
  /// call.
  [[nodiscard]] Time lookahead() const;

  [[nodiscard]] const Scenario& scenario() const { return scenario_; }
  [[nodiscard]] Ranks& ranks() const { return border_.ranks(); }
  /// The hosts of other ranks are null.
  [[nodiscard]] const std::vector<std::unique_ptr<Host>>& hosts() const { return hosts_; }
  [[nodiscard]] const Fabric& fabric() const { return *fabric_; }
  /// By the position of their NICs.
  [[nodiscard]] const std::map<u32, Checkers>& checkers() const { return checkers_; }
  [[nodiscard]] const std::deque<PeerCheckers>& peer_checkers() const { return peer_checkers_; }
  [[nodiscard]] const Faults& faults() const { return *faults_; }
  Faults& faults() { return *faults_; }
  [[nodiscard]] const std::deque<Task>& tasks() const { return supervisor_->tasks(); }
  /// The ports of this rank's designs, by their indexes in the scenario.
  [[nodiscard]] const std::map<u32, DesignPort*>& design_ports() const { return design_ports_; }
  /// The hosts, the switches, the designs in cables, and the faults if there are any.
  [[nodiscard]] const std::map<u32, Component*>& roots() const { return roots_; }
  [[nodiscard]] const std::map<u32, Domain*>& domains() const { return domains_; }
  platform::Cpu& cpu() { return cpu_; }

  [[nodiscard]] Time end_time() const { return end_time_; }
  /// Returns `own`, the status of the task or of one of its flows. If that is empty, returns the
  /// task's status, or else the reason why the task did not end.
  [[nodiscard]] std::string status_of(const Task& task, const std::string& own) const;
  [[nodiscard]] Ending ending() const { return ending_; }
  /// A message for each timed peer that has failed.
  [[nodiscard]] std::vector<std::string> peer_failures() const;

 private:
  Fabric::Station station_at(u32 node);
  void place_designs(const KernelOptions& options);
  [[nodiscard]] Time slice() const;
  [[nodiscard]] bool has_stalled() const;
  void end_as_stalled();
  void consult(const Monitor& monitor, Time rtl_failure);
  void judge_peers();
  void finish();
  void stop_at(Time end);

  const Scenario& scenario_;
  Border border_;
  Cpu cpu_;
  Windows windows_;
  HostSet hosts_;
  std::map<u32, Checkers> checkers_;
  std::deque<PeerCheckers> peer_checkers_;
  std::optional<Fabric> fabric_;
  std::unique_ptr<Faults> faults_;
  std::vector<std::unique_ptr<InlinePort>> inline_ports_;
  std::map<u32, DesignPort*> design_ports_;
  std::map<u32, Component*> roots_;
  std::map<u32, Domain*> domains_;
  std::optional<Supervisor> supervisor_;
  Pacer pacer_;
  std::vector<TimedPort*> timed_ports_;

  Time longest_delay_{};  ///< Into any domain of any rank.
  Time end_time_{};
  Ending ending_ = Ending::kTimeout;
};

}  // namespace qedsim::sim
