#include "sim/programs/interrupts.h"

#include <array>
#include <atomic>
#include <csignal>

namespace qedsim::programs {
namespace {

std::array<void (*)(int), NSIG> former_handlers;
std::atomic<bool> interrupt_seen;

void record_interrupt(int number) {
  interrupt_seen = true;
  former_handlers[static_cast<std::size_t>(number)](number);
}

}  // namespace

void watch_for_interrupts() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    const auto handler = action.sa_handler;
    const bool is_plain = handler != SIG_DFL && handler != SIG_IGN &&
                          handler != &record_interrupt && (action.sa_flags & SA_SIGINFO) == 0;
    if (!is_plain) continue;
    former_handlers[static_cast<std::size_t>(number)] = handler;
    action.sa_handler = &record_interrupt;
    sigaction(number, &action, nullptr);
  }
}

bool was_interrupted() { return interrupt_seen; }

}  // namespace qedsim::programs
