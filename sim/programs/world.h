#pragma once

#include <filesystem>
#include <memory>

#include "hal/base/file.h"
#include "sim/host/host.h"
#include "sim/programs/process_memory.h"

namespace qedsim::programs {

/// The state that all programs of a run share: a private folder, the preloaded library, and the
/// lists of all their threads and memories.
class World {
 public:
  /// Returns the run's World, creating it if needed. Throws an InputError if that fails.
  static std::shared_ptr<World> shared(platform::Cpu& cpu);

  explicit World(platform::Cpu& cpu);

  [[nodiscard]] std::string preload_path() const;
  /// Returns the root of a fake sysfs tree in which libibverbs finds the host's NIC. The NIC must
  /// have started.
  std::filesystem::path sysfs_of(sim::Host& host) const;
  /// Returns the settings for a new process on `host`, and assigns its pid.
  Settings settings_for(const sim::Host& host);

  ThreadGroup threads;
  std::vector<ProcessMemory*> memories;

 private:
  TemporaryFolder folder_;
  Descriptor preload_;
  i32 processes_started_ = 0;
};

/// Command lines copied from real machines use GID indexes up to 3. All entries hold the same GID.
inline constexpr u32 kGidTableEntries = 4;

}  // namespace qedsim::programs
