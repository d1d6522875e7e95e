#pragma once

#include "hal/base/random.h"
#include "sim/host/host.h"
#include "sim/programs/files/file_table.h"
#include "sim/programs/host/futexes.h"
#include "sim/programs/host/namespaces.h"
#include "sim/programs/sockets/network.h"
#include "sim/programs/verbs/xrc_domains.h"

namespace qedsim::programs {

class Process;
class World;

/// A simulated host as programs find it: its namespaces on the real machine, and the state that
/// Linux would share among its processes. Each NIC of a host has a Machine of its own, as a
/// container would that has been given this NIC.
class Machine {
 public:
  /// The NIC must have started. Throws an InputError if the real machine refuses.
  Machine(World& world, sim::Adapter& adapter);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  ~Machine();

  [[nodiscard]] World& world() const { return world_; }
  [[nodiscard]] sim::Adapter& adapter() const { return adapter_; }
  [[nodiscard]] sim::Host& host() const { return adapter_.host; }
  [[nodiscard]] platform::Cpu& cpu() const { return adapter_.device->cpu(); }
  Namespaces& namespaces() { return namespaces_; }
  /// The host's own /proc, which knows its processes by the ids that they see.
  [[nodiscard]] std::filesystem::path proc() const { return namespaces_.root() / "proc"; }
  ThreadGroup& threads() { return threads_; }
  Futexes& futexes() { return futexes_; }
  FileTable& files() { return files_; }
  Network& network() { return network_; }
  XrcDomains& xrc_domains() { return xrc_domains_; }

  /// Returns the settings for a new process.
  Settings next_settings();
  /// SIGKILL takes effect at once, but in real time. This waits for that.
  void await_killed_processes() const;
  /// Releases the files that a dead process held, and wakes those that may wait for its end.
  void on_process_ended();

  std::vector<Process*> processes;

 private:
  World& world_;
  sim::Adapter& adapter_;
  Random random_;
  Namespaces namespaces_;
  ThreadGroup threads_;
  Futexes futexes_;
  XrcDomains xrc_domains_;
  // Sockets refer to the network until they are destroyed.
  Network network_;
  FileTable files_;
};

}  // namespace qedsim::programs
