#pragma once

#include "sim/programs/file.h"
#include "sim/programs/world.h"

namespace qedsim::programs {

class CmIds;
class Program;
class UserQp;

/// The simulated kernel's state for one process. The destructor releases all of the process's RDMA
/// resources, and so blocks in simulated time.
class Process {
 public:
  /// `memory_file` is the process's /proc/PID/mem.
  Process(Program& program, int pid, Descriptor memory_file);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// Opens, closes, reads or writes a file, for one thread at a time. Returns the system call's
  /// result, or a negated errno.
  i64 serve(const Request& request, Descriptor passed);
  void ring(const DeferredAction& doorbell);

  /// Call this when the process has died or called `exec`. Its threads stop when they notice.
  void end();
  [[nodiscard]] bool has_ended() const { return has_ended_; }
  /// Keeps the main thread's socket open if that thread exits before the others. The process treats
  /// a hang-up on that socket as the death of the simulator.
  void keep(Descriptor socket) { first_socket_ = std::move(socket); }

  [[nodiscard]] int pid() const { return pid_; }
  [[nodiscard]] Program& program() const { return program_; }
  [[nodiscard]] sim::Host& host() const;
  ThreadGroup& threads() { return threads_; }
  ProcessMemory& memory() { return memory_; }

  // These two look up an open file and a QP, and throw a SyscallError if it does not exist.
  template <class Kind>
  [[nodiscard]] std::shared_ptr<Kind> file(int descriptor) const {
    const auto found = files_.find(descriptor);
    auto file = found != files_.end() ? std::dynamic_pointer_cast<Kind>(found->second) : nullptr;
    if (!file) throw SyscallError(EBADF, "a device was used that this process has not opened");
    return file;
  }
  [[nodiscard]] UserQp& qp(u32 number) const;

 private:
  i64 dispatch(const Request& request, Descriptor passed);
  std::shared_ptr<File> open(DeviceFile kind, Descriptor eventfd);
  i64 write(const Request& request);

  Program& program_;
  int pid_;
  Descriptor first_socket_;
  bool has_ended_ = false;
  bool is_serving_ = false;
  platform::WaitQueue served_;
  ThreadGroup threads_;
  ProcessMemory memory_;
  std::unique_ptr<CmIds> cm_ids_;
  std::map<int, std::shared_ptr<File>> files_;
};

}  // namespace qedsim::programs
