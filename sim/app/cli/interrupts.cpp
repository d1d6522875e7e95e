#include "sim/app/cli/interrupts.h"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>

#include "sim/app/cli/run_command.h"
#include "sim/ranks/mpi/launcher.h"

namespace qedsim::cli {
namespace {

using SteadyClock = std::chrono::steady_clock;

std::atomic<SteadyClock::time_point> first_interrupt;
std::atomic<bool> is_asked_to_stop;

/// `timeout` and job schedulers signal the process and then its group, so signals within a second
/// count as one.
void note_interrupt(int /*number*/) {
  if (first_interrupt.load() == SteadyClock::time_point{}) first_interrupt = SteadyClock::now();
  if (SteadyClock::now() - first_interrupt.load() >= std::chrono::seconds(1)) _exit(kInterrupted);
}

}  // namespace

void defer_interrupts() {
  std::signal(SIGINT, &note_interrupt);
  std::signal(SIGTERM, &note_interrupt);
  // Under nohup, SIGHUP must stay ignored.
  if (std::signal(SIGHUP, &note_interrupt) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);
}

void defer_interrupts_of_rank() {
  defer_interrupts();
  std::signal(sim::kInterruptOfRanks, [](int) { is_asked_to_stop = true; });
}

bool is_interrupted() {
  return is_asked_to_stop || first_interrupt.load() != SteadyClock::time_point{};
}

}  // namespace qedsim::cli
