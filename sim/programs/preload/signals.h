// The program's signals, its alarm, and the few signals that this library needs for itself.
#pragma once

#include <csignal>

#include "sim/programs/preload/link.h"

namespace qedsim::programs {

/// The spin detector's timer sends this signal to a running thread. It is ignored by default, so
/// one that arrives late is harmless.
inline constexpr int kSpinCheckSignal = SIGURG;

/// Blocks signals for the lifetime of the object.
class SignalHold {
 public:
  SignalHold();
  SignalHold(const SignalHold&) = delete;
  SignalHold& operator=(const SignalHold&) = delete;
  ~SignalHold();

  /// How the pending signals will interrupt a blocking call once they are unblocked.
  [[nodiscard]] Interruption pending() const;

 private:
  u64 former_mask_ = 0;
};

/// Replaces the signal mask for the lifetime of the object, as `ppoll` and `pselect` do. A null
/// mask changes nothing.
class TemporaryMask {
 public:
  explicit TemporaryMask(const sigset_t* mask);
  TemporaryMask(const TemporaryMask&) = delete;
  TemporaryMask& operator=(const TemporaryMask&) = delete;
  ~TemporaryMask();

  /// Whether the new mask has let a handler run.
  [[nodiscard]] bool has_interrupted() const { return has_interrupted_; }

 private:
  const sigset_t* mask_;
  sigset_t former_{};
  bool has_interrupted_ = false;
};

using SignalHandler = void (*)(int, siginfo_t*, void*);
/// Reserves `signal` for this library. From now on the program cannot block it, and a handler that
/// the program installs is only recorded.
void claim_signal(int signal, SignalHandler handler);
/// Delivers a reserved signal to the program, when this library was not its cause.
void pass_on_signal(int signal, siginfo_t* info, void* context);

[[nodiscard]] Time alarm_time();
void cancel_alarm();
/// Sends SIGALRM if the alarm has expired, and returns whether it did.
bool ring_alarm_if_due(Time now);

}  // namespace qedsim::programs
