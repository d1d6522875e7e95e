#include "sim/harness/guard.h"

#include <dlfcn.h>
#include <sys/time.h>

#include <csignal>

namespace qedsim::harness {
namespace {

constexpr std::chrono::microseconds kTick = 50ms;
constexpr i64 kGraceTicks = 4;

Guard* volatile running = nullptr;
/// The previous action of each signal: the default one, or a sanitizer's handler.
std::array<struct sigaction, NSIG> former_actions;

}  // namespace

Guard::Pause::Pause() : paused_(running) { running = nullptr; }

Guard::Pause::~Pause() { running = paused_; }

void Guard::Pause::note_progress() {
  if (paused_ != nullptr) paused_->ticks_ = 0;
}

Guard::Outcome Guard::run(const std::function<void()>& body, Time spin_limit) {
  [[maybe_unused]] static const bool installed = (install_handlers(), true);
  const Pause outer;
  Guard guard;
  guard.tick_limit_ = divide_up(spin_limit.count(), Time(kTick).count());
  if (sigsetjmp(guard.jump_buffer_, 0) != 0) return {guard.ending_, guard.code_};
  running = &guard;
  try {
    body();
  } catch (const std::exception& error) {
    return {Ending::kThrew, 0, error.what()};
  } catch (...) {
    return {Ending::kThrew, 0, "something that is no std::exception"};
  }
  return {Ending::kReturned};
}

void Guard::leave(Ending ending, int code) {
  Guard* const guard = running;
  if (guard == nullptr) return;
  running = nullptr;
  guard->ending_ = ending;
  guard->code_ = code;
  siglongjmp(guard->jump_buffer_, 1);
}

void Guard::leave_if_hung() {
  if (running != nullptr && running->ticks_ > running->tick_limit_) leave(Ending::kHung);
}

void Guard::install_handlers() {
  // A thread that has overflowed its stack has no room for a handler.
  static std::array<char, 256_KiB> spare_stack;
  stack_t stack{};
  sigaltstack(nullptr, &stack);
  if ((stack.ss_flags & SS_DISABLE) != 0) {
    stack = {.ss_sp = spare_stack.data(), .ss_size = spare_stack.size()};
    sigaltstack(&stack, nullptr);
  }

  struct sigaction action {};
  action.sa_flags = SA_ONSTACK | SA_NODEFER | SA_RESTART;
  action.sa_handler = &on_crash;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
    sigaction(signal, &action, &former_actions[static_cast<std::size_t>(signal)]);
  }
  action.sa_handler = &on_tick;
  sigaction(SIGVTALRM, &action, nullptr);
  const timeval period{0, kTick.count()};
  const itimerval timer{period, period};
  setitimer(ITIMER_VIRTUAL, &timer, nullptr);
}

void Guard::on_tick(int /*signal*/) {
  Guard* const guard = running;
  if (guard == nullptr) return;
  guard->ticks_ = guard->ticks_ + 1;
  if (guard->ticks_ > guard->tick_limit_ + kGraceTicks) leave(Ending::kHung);
}

void Guard::on_crash(int signal) {
  leave(Ending::kSignalled, signal);
  // The crash is in the simulator itself, so restore the previous action. The signal then recurs,
  // because a faulting instruction runs again and abort() raises again.
  sigaction(signal, &former_actions[static_cast<std::size_t>(signal)], nullptr);
}

}  // namespace qedsim::harness

/// Overrides the C library's exit(), so that a driver which calls it ends only itself.
extern "C" void exit(int status) noexcept {
  using qedsim::harness::Guard;
  Guard::leave(Guard::Ending::kExited, status);
  reinterpret_cast<void (*)(int)>(dlsym(RTLD_NEXT, "exit"))(status);
  __builtin_unreachable();
}
