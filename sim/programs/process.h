#pragma once

#include "sim/programs/file.h"
#include "sim/programs/world.h"

namespace qedsim::programs {

class CmIds;
class Program;
class UserQp;

/// What the simulated kernel keeps for a process. Its destructor gives all back, and so blocks.
class Process {
 public:
  /// `memory_file` is its /proc/PID/mem.
  Process(Program& program, int pid, Descriptor memory_file);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// Opens, closes, reads or writes a file, for one thread at a time. Returns as a system call
  /// does.
  i64 serve(const Request& request, Descriptor passed);
  void ring(const Note& doorbell);

  /// It has died, or has become another program. Its threads leave when they notice.
  void end();
  [[nodiscard]] bool has_ended() const { return has_ended_; }
  /// For the socket of a first thread that ends early: the process would take its closing to mean
  /// that the simulator has gone.
  void keep(Descriptor socket) { first_socket_ = std::move(socket); }

  [[nodiscard]] int pid() const { return pid_; }
  [[nodiscard]] Program& program() const { return program_; }
  [[nodiscard]] sim::Host& host() const;
  Audience& threads() { return threads_; }
  ProcessMemory& memory() { return memory_; }

  // Each throws a Refusal if there is none.
  template <class Kind>
  [[nodiscard]] std::shared_ptr<Kind> file(int descriptor) const {
    const auto found = files_.find(descriptor);
    auto file = found != files_.end() ? std::dynamic_pointer_cast<Kind>(found->second) : nullptr;
    if (!file) throw Refusal(EBADF, "a device was used that this process has not opened");
    return file;
  }
  [[nodiscard]] UserQp& qp(u32 number) const;

 private:
  i64 carry_out(const Request& request, Descriptor passed);
  std::shared_ptr<File> open(DeviceFile kind, Descriptor eventfd);
  i64 write(const Request& request);

  Program& program_;
  int pid_;
  Descriptor first_socket_;
  bool has_ended_ = false;
  bool is_serving_ = false;
  platform::WaitQueue served_;
  Audience threads_;
  ProcessMemory memory_;
  std::unique_ptr<CmIds> cm_ids_;
  std::map<int, std::shared_ptr<File>> files_;
};

}  // namespace qedsim::programs
