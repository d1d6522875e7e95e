#pragma once

#include "sim/programs/host/machine.h"
#include "sim/programs/host/world.h"
#include "sim/programs/process_memory.h"

namespace qedsim::programs {

class CmIds;
class DeviceFile;
class Program;
class UserQp;

/// The simulated kernel's state for one process, until it exits or calls `exec`.
class Process : public std::enable_shared_from_this<Process> {
 public:
  /// Throws a SyscallError if the process's memory cannot be opened.
  Process(Program& program, Machine& machine, int pid);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  /// Calls `release_devices`.
  ~Process();

  /// Executes a system call, on `file` if that is set. Returns its result, or a negated errno.
  i64 serve(Syscall& call, FileTag file);
  i64 open_device(Syscall& call);
  void ring(const DeferredAction& doorbell);

  /// Call this when the process has died or called `exec`. Its threads stop when they notice.
  void end();
  [[nodiscard]] bool has_ended() const { return has_ended_; }
  /// Releases all of the process's RDMA resources, and so blocks in simulated time.
  void release_devices();
  /// Runs `action`, which may block, while no other thread of the process uses an RDMA device.
  void with_devices_locked(const std::function<void()>& action);

  /// The id that the process has on its host.
  [[nodiscard]] int pid() const { return pid_; }
  [[nodiscard]] Program& program() const { return program_; }
  [[nodiscard]] Machine& machine() const { return machine_; }
  [[nodiscard]] sim::Adapter& adapter() const { return machine_.adapter(); }
  [[nodiscard]] sim::Host& host() const { return machine_.host(); }
  ThreadGroup& threads() { return threads_; }
  ProcessMemory& memory() { return memory_; }
  /// Logs each distinct warning of a program once, and ignores an empty text.
  void warn_once(const std::string& text) const;
  void log(LogLevel level, const std::string& text) const;

  /// Returns null if the process has no such QP.
  [[nodiscard]] UserQp* find_qp(u32 number) const;
  /// Throws a SyscallError if the process has no such QP.
  [[nodiscard]] UserQp& qp(u32 number) const;

 private:
  /// Returns the result of `action`, or the negated errno that it has thrown.
  i64 attempt(const std::function<i64()>& action) const;
  i64 dispatch(Syscall& call, FileTag tag);

  Program& program_;
  Machine& machine_;
  int pid_;
  bool has_ended_ = false;
  bool devices_are_locked_ = false;
  platform::WaitQueue devices_unlocked_;
  ThreadGroup threads_;
  ProcessMemory memory_;
  std::unique_ptr<CmIds> cm_ids_;
  /// The inodes of the device files that it has opened, oldest first.
  std::vector<u32> devices_;
};

}  // namespace qedsim::programs
