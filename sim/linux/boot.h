// What a guest's kernel and its init are started with.
#pragma once

#include "hal/base/file.h"
#include "sim/host/host.h"
#include "sim/linux/initrd.h"
#include "sim/linux/kernel_process.h"
#include "sim/programs/child.h"

namespace qedsim::uml {

struct GuestOptions {
  std::filesystem::path kernel;
  std::vector<std::string> kernel_arguments;
  u64 memory_bytes;
  u64 seed;
  /// Real time for which the guest may run while no simulated time passes.
  Time spin_limit;
  bool awaits_debugger;
  /// The address of each ethN.
  std::vector<std::string> addresses;
  /// Its `executable` is not used, since the guest looks the command up itself.
  programs::Invocation command;
  /// The folder that the guest sees as /out. The command's two files are beside it.
  std::filesystem::path out_folder;
};

/// A temporary folder with the initrd and the sockets. The kernel needs it only until it is up.
class BootFolder {
 public:
  static constexpr const char* kCalendarSocket = "time";
  static std::string socket_of(u32 nic) { return fmt::format("pci{}", nic); }

  BootFolder(const sim::Host& host, const GuestOptions& options);

  [[nodiscard]] const std::filesystem::path& path() const { return folder_.path(); }
  [[nodiscard]] const KernelProcess::Options& kernel_options() const { return kernel_options_; }

 private:
  TemporaryFolder folder_;
  KernelProcess::Options kernel_options_;
};

}  // namespace qedsim::uml
