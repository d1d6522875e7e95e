// The program's signals, its alarm, and the few signals that this library needs for itself.
#pragma once

#include <csignal>

#include "sim/programs/preload/link.h"

namespace qedsim::programs {

/// Asks a running thread whether it is spinning. By default it is ignored, so a late one is
/// harmless.
inline constexpr int kSpinCheckSignal = SIGURG;

/// Keeps signals pending while it lives.
class SignalHold {
 public:
  SignalHold();
  SignalHold(const SignalHold&) = delete;
  SignalHold& operator=(const SignalHold&) = delete;
  ~SignalHold();

  /// Of the handlers that will run when it ends.
  [[nodiscard]] Interruption pending() const;

 private:
  u64 former_mask_ = 0;
};

/// Another mask while it lives, as `ppoll` and its kin take one. Null changes nothing.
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
/// From now on, what the program installs for `signal` is only remembered, and it cannot block it.
void claim_signal(int signal, SignalHandler handler);
/// For a claimed signal that turns out to be the program's.
void pass_on_signal(int signal, siginfo_t* info, void* context);

[[nodiscard]] Time alarm_time();
void cancel_alarm();
/// Whether it has sent SIGALRM.
bool ring_alarm_if_due(Time now);

}  // namespace qedsim::programs
