#include "sim/programs/debug/post_mortem.h"

#include <cstring>

#include "sim/programs/debug/backtrace.h"

namespace qedsim::programs {
namespace {

std::vector<std::string> with_heading(const RealProcess& process, int tid, const std::string& event,
                                      std::vector<std::string> frames) {
  std::error_code gone;
  const std::filesystem::path executable =
      read_symlink(folder_of_task(process.outer_tid(tid)) / "exe", gone);
  for (std::string& frame : frames) frame.insert(0, "  ");
  frames.insert(frames.begin(),
                fmt::format("{} (pid {}{}) on host {} {}", executable.filename().string(),
                            process.pid, tid == process.pid ? "" : fmt::format(", thread {}", tid),
                            process.machine.adapter().name(), event));
  return frames;
}

}  // namespace

std::vector<std::string> describe_crash(const RealProcess& process, int tid, const Crash& crash) {
  const char* name = sigabbrev_np(crash.signal);
  std::string event =
      fmt::format("got SIG{} ({})", name != nullptr ? name : std::to_string(crash.signal),
                  strsignal(crash.signal));
  if (crash.has_address) event += fmt::format(" at address {:#x}", crash.address);
  return with_heading(process, tid, event, backtrace_of(process.outer_tid(tid), crash));
}

std::vector<std::string> describe_hang(const RealProcess& process, int tid) {
  std::vector<std::string> frames = backtrace_of(process.outer_tid(tid));
  return frames.empty() ? frames : with_heading(process, tid, "was here", std::move(frames));
}

}  // namespace qedsim::programs
