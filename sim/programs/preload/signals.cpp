#include "sim/programs/preload/signals.h"

#include <sys/time.h>
#include <unistd.h>

#include <cstring>

#include "sim/programs/preload/waiting.h"

namespace qedsim::programs {
namespace {

constexpr u64 bit_of(int signal) { return u64{1} << (signal - 1); }

/// The C library sends this signal to apply `setuid` to every thread, and waits until each has
/// handled it. It must therefore never be blocked.
constexpr int kSetIdSignal = 33;

u64 claimed_signals = 0;
std::array<struct sigaction, NSIG> programs_actions;

struct Alarm {
  Time at = kForever;
  Time interval{};
};
Alarm own_alarm;

bool is_claimed(int signal) {
  return signal > 0 && signal < NSIG && (claimed_signals & bit_of(signal)) != 0;
}

sigset_t without_claimed(sigset_t mask) {
  mask.__val[0] &= ~claimed_signals;
  return mask;
}

bool has_handler(const struct sigaction& action) {
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

Interruption interruption_under(u64 mask) {
  u64 pending = 0;
  raw_syscall(SYS_rt_sigpending, &pending, sizeof pending);
  pending &= ~mask & ~claimed_signals;
  Interruption strongest = Interruption::kNone;
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action {};
    if ((pending & bit_of(signal)) == 0 || REAL(sigaction)(signal, nullptr, &action) != 0 ||
        !has_handler(action)) {
      continue;
    }
    const bool restarts = (action.sa_flags & SA_RESTART) != 0;
    strongest = std::max(strongest, restarts ? Interruption::kRestart : Interruption::kAbandon);
  }
  return strongest;
}

timeval to_timeval(Time duration) { return {duration / 1s, duration % 1s / 1us}; }

/// A zero duration means that the timer is off.
Time deadline_of(timeval duration) {
  const timespec exact{duration.tv_sec, duration.tv_usec * 1000};
  return timerisset(&duration) ? deadline_after(&exact) : kForever;
}

int await_signal(const char* name) {
  return fail_with(await({name, 0, kForever, Interruptible::kAlways}, [] { return false; }));
}

}  // namespace

SignalHold::SignalHold() {
  const u64 all = ~bit_of(kSetIdSignal);
  raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &former_mask_, sizeof all);
}

SignalHold::~SignalHold() {
  raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &former_mask_, nullptr, sizeof former_mask_);
}

Interruption SignalHold::pending() const { return interruption_under(former_mask_); }

TemporaryMask::TemporaryMask(const sigset_t* mask) : mask_(mask) {
  if (mask == nullptr) return;
  const sigset_t allowed = without_claimed(*mask);
  has_interrupted_ = interruption_under(allowed.__val[0]) != Interruption::kNone;
  raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &allowed, &former_, sizeof(u64));
}

TemporaryMask::~TemporaryMask() {
  if (mask_ != nullptr)
    raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &former_, nullptr, sizeof(u64));
}

void claim_signal(int signal, SignalHandler handler) {
  struct sigaction action {};
  action.sa_sigaction = handler;
  // A handler may wait for the simulator, which can run the program's handlers, and those may trap
  // again. SA_NODEFER allows that nesting.
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_NODEFER;
  sigaddset(&action.sa_mask, kSpinCheckSignal);
  REAL(sigaction)(signal, &action, &programs_actions[static_cast<std::size_t>(signal)]);
  const u64 bit = bit_of(signal);
  claimed_signals |= bit;
  raw_syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &bit, nullptr, sizeof bit);
}

void pass_on_signal(int signal, siginfo_t* info, void* context) {
  struct sigaction& installed = programs_actions[static_cast<std::size_t>(signal)];
  const struct sigaction action = installed;
  if (!has_handler(action)) {
    if (signal == kSpinCheckSignal) return;
    REAL(signal)(signal, SIG_DFL);
    raise(signal);
    return;
  }
  if ((static_cast<unsigned>(action.sa_flags) & SA_RESETHAND) != 0) installed = {};
  if ((action.sa_flags & SA_SIGINFO) != 0) return action.sa_sigaction(signal, info, context);
  action.sa_handler(signal);
}

Time alarm_time() { return own_alarm.at; }

void cancel_alarm() { own_alarm = {}; }

bool ring_alarm_if_due(Time now) {
  if (now < own_alarm.at) return false;
  own_alarm.at = own_alarm.interval == Time{} ? kForever : now + own_alarm.interval;
  raw_syscall(SYS_kill, raw_syscall(SYS_getpid), SIGALRM);
  return true;
}

INTERPOSE(int, sigaction, int signal, const struct sigaction* action, struct sigaction* former) {
  Link::own();
  struct sigaction allowed = action != nullptr ? *action : (struct sigaction){};
  allowed.sa_mask = without_claimed(allowed.sa_mask);
  if (!is_claimed(signal)) {
    return REAL(sigaction)(signal, action != nullptr ? &allowed : nullptr, former);
  }
  struct sigaction& installed = programs_actions[static_cast<std::size_t>(signal)];
  if (former != nullptr) *former = installed;
  if (action != nullptr) installed = allowed;
  return 0;
}

INTERPOSE(sighandler_t, signal, int signal, sighandler_t handler) {
  Link::own();
  if (!is_claimed(signal)) return REAL(signal)(signal, handler);
  struct sigaction action {};
  action.sa_handler = handler;
  interposed_sigaction(signal, &action, &action);
  return action.sa_handler;
}

INTERPOSE(int, pthread_sigmask, int how, const sigset_t* mask, sigset_t* former) {
  const sigset_t allowed = mask != nullptr ? without_claimed(*mask) : sigset_t{};
  return REAL(pthread_sigmask)(how, mask != nullptr ? &allowed : nullptr, former);
}

INTERPOSE(int, sigprocmask, int how, const sigset_t* mask, sigset_t* former) {
  const int error = interposed_pthread_sigmask(how, mask, former);
  return error == 0 ? 0 : fail_with(error);
}

INTERPOSE(int, pause) { return await_signal("pause"); }

INTERPOSE(int, sigsuspend, const sigset_t* mask) {
  const TemporaryMask masked(mask);
  return masked.has_interrupted() ? fail_with(EINTR) : await_signal("sigsuspend");
}

INTERPOSE(int, sigtimedwait, const sigset_t* wanted, siginfo_t* info, const timespec* timeout) {
  const sigset_t allowed = without_claimed(*wanted);
  int signal = -1;
  const int error = await({"sigwait", 0, deadline_after(timeout), Interruptible::kAlways}, [&] {
    constexpr timespec kAtOnce{};
    return (signal = REAL(sigtimedwait)(&allowed, info, &kAtOnce)) > 0;
  });
  return error == 0 ? signal : fail_with(error == EINTR ? EINTR : EAGAIN);
}

INTERPOSE(int, sigwaitinfo, const sigset_t* wanted, siginfo_t* info) {
  return interposed_sigtimedwait(wanted, info, nullptr);
}

INTERPOSE(int, sigwait, const sigset_t* wanted, int* signal) {
  do {
    *signal = interposed_sigwaitinfo(wanted, nullptr);
  } while (*signal < 0);
  return 0;
}

INTERPOSE(int, kill, pid_t pid, int signal) {
  Link::own().notify_threads(kSignals);
  return static_cast<int>(with_errno(raw_syscall(SYS_kill, real_pid(pid), signal)));
}

INTERPOSE(int, pthread_kill, pthread_t thread, int signal) {
  Link::own().notify_threads(kSignals);
  return REAL(pthread_kill)(thread, signal);
}

INTERPOSE(int, setitimer, int which, const itimerval* setting, itimerval* former) {
  if (which != ITIMER_REAL) return unsupported("setitimer on CPU time", EINVAL);
  const Time now = Link::own().now();
  const Alarm old = own_alarm;
  if (setting != nullptr) {
    const Time next = deadline_of(setting->it_interval);
    own_alarm = {deadline_of(setting->it_value), next == kForever ? Time{} : next - now};
  }
  if (former != nullptr) {
    const Time left = old.at == kForever ? Time{} : std::max<Time>(old.at - now, 1us);
    *former = {to_timeval(old.interval), to_timeval(left)};
  }
  return 0;
}

INTERPOSE(unsigned, alarm, unsigned seconds) {
  itimerval timer{.it_value = {seconds}};
  interposed_setitimer(ITIMER_REAL, &timer, &timer);
  return static_cast<unsigned>(timer.it_value.tv_sec + (timer.it_value.tv_usec != 0 ? 1 : 0));
}

}  // namespace qedsim::programs
