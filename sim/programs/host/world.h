#pragma once

#include <map>
#include <memory>

#include "sim/host/host.h"
#include "sim/programs/protocol.h"

namespace qedsim::programs {

class Machine;
class ProcessMemory;

/// What the scenario says about all hosts.
struct Cluster {
  std::span<const std::unique_ptr<sim::Host>> hosts;
  u64 seed;
  bool has_management_network;
};

/// The state that all programs of a run share.
class World {
 public:
  /// Returns the run's World, creating it if needed.
  static std::shared_ptr<World> shared(const Cluster& cluster);

  explicit World(const Cluster& cluster);
  ~World();

  [[nodiscard]] const Cluster& cluster() const { return cluster_; }
  /// The host that has this address, or null.
  [[nodiscard]] sim::Host* host_at(const wire::Gid& ip) const;
  /// The NIC that has this address. Null unless it has qedsim's drivers.
  [[nodiscard]] sim::Adapter* adapter_at(const wire::Gid& ip) const;
  /// Makes the machine at its first use. The NIC must have started.
  Machine& machine_of(sim::Adapter& adapter);

  /// All hosts see the machine's folders, but a FIFO or a unix socket there must not join two of
  /// them. It belongs to the host that made it. A FIFO that was there before belongs to the first
  /// host that opens it.
  PathOwner use_path(const Machine& user, std::pair<u64, u64> device_and_inode, PathUse use);

  /// The memories whose caches hold DMA since a program last ran.
  std::vector<ProcessMemory*> memories;

 private:
  struct Claim {
    const Machine* owner;
    bool was_made_there;
  };

  Cluster cluster_;
  std::map<std::string, std::unique_ptr<Machine>> machines_;
  std::map<std::pair<u64, u64>, Claim> paths_;
};

/// Command lines copied from real machines use GID indexes up to 3. All entries hold the same GID.
inline constexpr u32 kGidTableEntries = 4;

}  // namespace qedsim::programs
