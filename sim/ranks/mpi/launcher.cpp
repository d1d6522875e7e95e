#include "sim/ranks/mpi/launcher.h"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "hal/base/error.h"
#include "hal/base/process.h"
#include "hal/base/units.h"

namespace qedsim::sim {
namespace {

/// This variable's value says what the launcher's standard error is.
constexpr const char* kMarkOfLaunch = "QEDSIM_LAUNCHED";

std::vector<std::string> mpirun_command(u32 count, std::span<const std::string> arguments) {
  std::vector<std::string> words{
      QEDSIM_MPIRUN,
      "--quiet",
      "--allow-run-as-root",
      "--oversubscribe",
      "--bind-to",
      "none",
      "-n",
      std::to_string(count),
      "-x",
      fmt::format("{}={}", kMarkOfLaunch, errors_go_to_terminal() ? "terminal" : "file")};
  constexpr std::pair<const char*, const char*> kParameters[] = {
      // Stay on this machine, also within a Slurm job, and look for no network hardware.
      {"plm", "isolated"},
      {"ras", "^slurm"},
      {"oob_tcp_if_include", "lo"},
      {"pml", "ob1"},
      {"btl", "self,vader"},
      // Containers often forbid one process to read another's memory.
      {"btl_vader_single_copy_mechanism", "none"},
      // The ranks sleep when they wait, and need not yield.
      {"mpi_yield_when_idle", "0"},
      // Otherwise a run that fails ends two seconds late.
      {"odls_base_sigkill_timeout", "0"}};
  for (const auto& [name, value] : kParameters) words.insert(words.end(), {"--mca", name, value});
  words.push_back(std::filesystem::read_symlink("/proc/self/exe"));
  words.insert(words.end(), arguments.begin(), arguments.end());
  return words;
}

sigset_t awaited_signals() {
  sigset_t signals{};
  sigemptyset(&signals);
  for (const int number : {SIGCHLD, SIGINT, SIGTERM}) sigaddset(&signals, number);
  // Under nohup, SIGHUP must stay ignored.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaddset(&signals, SIGHUP);
  return signals;
}

}  // namespace

LaunchOutcome launch_ranks(u32 count, std::span<const std::string> arguments) {
  using Clock = std::chrono::steady_clock;
  constexpr int kSignalled = 128;
  if (access(QEDSIM_MPIRUN, X_OK) != 0) {
    throw InputError("--ranks", "there is no " QEDSIM_MPIRUN "; install the package openmpi-bin");
  }
  if (std::ranges::count(arguments, ":") != 0) {
    throw InputError("--ranks", "mpirun cannot pass on the word ':'; write './:'");
  }
  const sigset_t awaited = awaited_signals();
  sigprocmask(SIG_BLOCK, &awaited, nullptr);
  std::signal(SIGCHLD, SIG_DFL);
  // In a process group of its own, mpirun does not see Ctrl-C.
  const int mpirun = spawn_process({.program = QEDSIM_MPIRUN,
                                    .words = mpirun_command(count, arguments),
                                    .output = STDOUT_FILENO,
                                    .errors = STDERR_FILENO,
                                    .prepare = [&] {
                                      return setpgid(0, 0) == 0 &&
                                             sigprocmask(SIG_UNBLOCK, &awaited, nullptr) == 0;
                                    }});
  std::optional<Clock::time_point> interrupted;
  int status = 0;
  while (waitpid(mpirun, &status, WNOHANG) == 0) {
    constexpr timespec kRepetition{.tv_nsec = 200'000'000};
    const int number = sigtimedwait(&awaited, nullptr, &kRepetition);
    if (number > 0 && number != SIGCHLD) {
      interrupted = interrupted.value_or(Clock::now());
      if (Clock::now() - *interrupted >= 1s) kill(mpirun, SIGTERM);
    }
    // This is repeated, because mpirun drops a signal for ranks that it has yet to start.
    if (interrupted) kill(mpirun, kInterruptOfRanks);
  }
  return {WIFEXITED(status) ? WEXITSTATUS(status) : kSignalled + WTERMSIG(status),
          interrupted.has_value()};
}

bool is_launched_by_qedsim() { return std::getenv(kMarkOfLaunch) != nullptr; }

bool errors_go_to_terminal() {
  const char* mark = std::getenv(kMarkOfLaunch);
  return mark != nullptr ? std::string_view(mark) == "terminal" : isatty(STDERR_FILENO) != 0;
}

}  // namespace qedsim::sim
