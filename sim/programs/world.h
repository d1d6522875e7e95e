#pragma once

#include <filesystem>
#include <memory>

#include "sim/host/host.h"
#include "sim/programs/process_memory.h"

namespace qedsim::programs {

/// What all programs of a run share: a private folder, the preloaded library, and their news.
class World {
 public:
  /// The one that is in use, or else a new one. Throws an InputError if it cannot be made.
  static std::shared_ptr<World> shared(platform::Cpu& cpu);

  explicit World(platform::Cpu& cpu);
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  [[nodiscard]] std::string preload_path() const;
  /// Where libibverbs finds the host's NIC, which must have started.
  std::filesystem::path sysfs_of(sim::Host& host) const;
  /// For a new process on that host.
  Settings settings_for(const sim::Host& host);

  Audience threads;
  std::vector<ProcessMemory*> memories;

 private:
  std::filesystem::path folder_;
  Descriptor preload_;
  i32 processes_started_ = 0;
};

/// Commands that are copied from real machines name GIDs up to 3. Here they are all the same.
inline constexpr u32 kGidTableEntries = 4;

}  // namespace qedsim::programs
