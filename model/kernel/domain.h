#pragma once

#include <functional>

#include "hal/base/component.h"
#include "model/kernel/agenda.h"
#include "model/kernel/options.h"

namespace qedsim {

/// A part of the system with its own calendar: a NIC or a switch.
///
/// Input from outside takes at least the domain's shortest inbound delay to arrive. Each time the
/// domain runs, it can therefore simulate that far ahead without missing any input.
class Domain : public sc_core::sc_module, public Component, private Alarm {
 public:
  Domain(const sc_core::sc_module_name& name, Component* parent, const KernelOptions& options);

  /// Declares a path into this domain, such as a cable or PCIe. `delay` must not be zero.
  void add_inbound_delay(Time delay);
  [[nodiscard]] Time longest_inbound_delay() const { return longest_delay_; }

  /// Stops the domain before time `end`, which must be later than what it has already simulated.
  void stop_at(Time end) { end_ = end; }
  [[nodiscard]] bool has_work_beyond_stop() const {
    return scheduled_ != kForever && scheduled_ >= end_;
  }

  /// A function that returns the first sample time after its argument.
  using SampleTimes = std::function<Time(Time)>;

  /// Calls `sampler` at each of `times`, when all earlier events and no others have been simulated.
  /// If `sampler` returns false, sample times are skipped until the domain next has activity.
  void sample_at(SampleTimes times, std::function<bool(Time)> sampler);
  /// Like `sample_at`, at each multiple of `interval`.
  void sample_every(Time interval, std::function<bool(Time)> sampler);
  /// Takes the samples that are due up to `time`, which must be no later than SystemC time. An idle
  /// domain needs this, because it is not run and so takes no samples itself.
  void sample_until(Time time);

 protected:
  /// Simulates all events before `horizon`. Returns the time of the next event.
  virtual Time run_until(Time horizon) = 0;

  /// Schedules the domain to run no later than `time`. Use it for input from outside the domain.
  void expect(Time time) {
    if (time < scheduled_) schedule(time);
  }

  [[nodiscard]] const KernelOptions& options() const { return options_; }

 private:
  Time ring(Time now) override;
  void schedule(Time time);

  KernelOptions options_;
  Time scheduled_{};
  Time shortest_delay_ = kForever;
  Time longest_delay_{};
  Time end_ = kForever;

  Time next_sample_ = kForever;
  std::function<bool(Time)> sampler_;
  SampleTimes sample_after_;
};

}  // namespace qedsim
