#include "hal/base/memory_limits.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <new>

#include "hal/base/file.h"
#include "hal/base/text.h"

namespace qedsim {
namespace {

/// Returns the lowest limit that `file` gives for a cgroup or for any of its ancestors.
u64 lowest_group_limit(const std::filesystem::path& mount, std::filesystem::path group,
                       std::string_view file) {
  u64 lowest = ~u64{0};
  for (;; group = group.parent_path()) {
    // A group without a limit says `max`.
    if (u64 limit = 0; std::ifstream(mount / group.relative_path() / file) >> limit) {
      lowest = std::min(lowest, limit);
    }
    if (!group.has_relative_path()) return lowest;
  }
}

u64 resident_limit() {
  u64 lowest = physical_memory_bytes();
  std::ifstream groups("/proc/self/cgroup");
  // Each line is ID:CONTROLLERS:PATH. The line for cgroup v2 names no controller.
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string> fields = split(line, ':');
    if (fields.size() != 3) continue;
    if (fields[1].empty()) {
      lowest = std::min(lowest, lowest_group_limit("/sys/fs/cgroup", fields[2], "memory.max"));
    } else if (fields[1] == "memory") {
      lowest = std::min(
          lowest, lowest_group_limit("/sys/fs/cgroup/memory", fields[2], "memory.limit_in_bytes"));
    }
  }
  return lowest;
}

std::optional<u64> address_space_limit() {
  rlimit all{};
  rlimit data{};
  getrlimit(RLIMIT_AS, &all);
  getrlimit(RLIMIT_DATA, &data);
  const rlim_t lowest = std::min(all.rlim_cur, data.rlim_cur);
  return lowest != RLIM_INFINITY ? std::optional<u64>(lowest) : std::nullopt;
}

}  // namespace

MemoryLimits& MemoryLimits::of_process() {
  static MemoryLimits limits{resident_limit(), address_space_limit()};
  return limits;
}

void exit_when_out_of_memory(int status) {
  static int exit_status = 0;
  static std::string message;
  const std::optional<u64> limit = address_space_limit();
  exit_status = status;
  message = fmt::format(
      "qedsim: the scenario needs more memory than {}\n",
      limit ? fmt::format("the {:.1f} GB that ulimit allows", static_cast<double>(*limit) / 1e9)
            : "there is");
  std::set_new_handler([] {
    std::fflush(stdout);
    write_all(STDERR_FILENO, message);
    _exit(exit_status);
  });
}

}  // namespace qedsim
