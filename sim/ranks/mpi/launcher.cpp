#include "sim/ranks/mpi/launcher.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "hal/base/error.h"
#include "hal/base/file.h"
#include "hal/base/process.h"
#include "hal/base/units.h"

namespace qedsim::sim {
namespace {

/// This variable's value says what the launcher's standard error is.
constexpr const char* kMarkOfLaunch = "QEDSIM_LAUNCHED";
/// mpirun drops a signal for ranks that it has yet to start.
constexpr auto kRepeatInterruptAfter = 200ms;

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

/// mpirun would ignore a failure to write, so its output passes through this process. Returns false
/// at the end of that output, which is when mpirun exits.
bool copy_to_standard_output(int pipe) {
  std::array<char, 4_KiB> text{};
  const ssize_t size = read(pipe, text.data(), text.size());
  if (size <= 0) return false;
  std::fwrite(text.data(), 1, static_cast<std::size_t>(size), stdout);
  std::fflush(stdout);
  return true;
}

sigset_t awaited_signals() {
  sigset_t signals{};
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM}) sigaddset(&signals, number);
  // Under nohup, SIGHUP must stay ignored.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaddset(&signals, SIGHUP);
  return signals;
}

/// mpirun exits as soon as it has signalled its ranks, and cannot even do that if it is killed.
/// Until a rank is gone it holds its files, and the first one the lock on the output folder.
void end_processes_of(int session) {
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const auto pid = static_cast<int>(std::strtol(entry.path().filename().c_str(), nullptr, 10));
    if (pid == 0 || getsid(pid) != session) continue;
    kill(pid, SIGKILL);
    reap_process(pid);
  }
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
  const int signals = signalfd(-1, &awaited, SFD_CLOEXEC | SFD_NONBLOCK);
  std::array<int, 2> output{};
  if (signals < 0 || pipe2(output.data(), O_CLOEXEC) != 0) throw_file_error("start", QEDSIM_MPIRUN);
  // Ranks that outlive mpirun become children of this process, so that it can await them.
  prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
  // In a session of its own, mpirun does not see Ctrl-C.
  const auto prepare = [&] {
    return setsid() >= 0 && sigprocmask(SIG_UNBLOCK, &awaited, nullptr) == 0;
  };
  const int mpirun = spawn_process({.program = QEDSIM_MPIRUN,
                                    .words = mpirun_command(count, arguments),
                                    .output = output[1],
                                    .errors = STDERR_FILENO,
                                    .prepare = prepare});
  close(output[1]);

  std::optional<Clock::time_point> interrupted;
  while (true) {
    std::array<pollfd, 2> events{{{output[0], POLLIN}, {signals, POLLIN}}};
    poll(events.data(), events.size(), kRepeatInterruptAfter / 1ms);
    if (events[0].revents != 0 && !copy_to_standard_output(output[0])) break;
    if (signalfd_siginfo signal{}; read(signals, &signal, sizeof signal) > 0) {
      interrupted = interrupted.value_or(Clock::now());
      if (Clock::now() - *interrupted >= 1s) kill(mpirun, SIGTERM);
    }
    if (interrupted) kill(mpirun, kInterruptOfRanks);
  }
  const int status = reap_process(mpirun);
  end_processes_of(mpirun);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : kSignalled + WTERMSIG(status),
          interrupted.has_value()};
}

bool is_launched_by_qedsim() { return std::getenv(kMarkOfLaunch) != nullptr; }

bool errors_go_to_terminal() {
  const char* mark = std::getenv(kMarkOfLaunch);
  return mark != nullptr ? std::string_view(mark) == "terminal" : isatty(STDERR_FILENO) != 0;
}

}  // namespace qedsim::sim
