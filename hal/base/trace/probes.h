#pragma once

#include <deque>

#include "hal/base/component.h"
#include "hal/base/frequency.h"

namespace qedsim {

/// Signals that are made only when waveforms are asked for, such as those of ports and of RTL. They
/// are no part of the component tree, so each has a scope of its own.
class Probes : private Component {
 public:
  class Probe : public Signal {
   public:
    Probe(Component* owner, std::string_view scope, std::string_view name, unsigned width)
        : Signal(owner, name, "", width), scope(scope) {}

    using Signal::set_level;

    std::string_view scope;
    /// If there are any, the signal is text, and its level is an index into them.
    std::span<const std::string> names;
    /// If not null, the writer sets this signal itself, to that clock's cycle at each change within
    /// its scope.
    const CoreClock* counted_clock = nullptr;
  };

  Probes() : Component(nullptr, "") {}

  std::deque<Probe>& probes() { return probes_; }

  /// Called shortly before the window of a waveform opens. It must bring every probe up to date,
  /// and keep it so until `stop_watching`. At other times the probes may be left alone.
  virtual void start_watching() = 0;
  virtual void stop_watching() = 0;

 protected:
  Probe& add_probe(const std::string& scope, std::string name, unsigned width);
  /// The time of the levels that are set next. It must not go back for any one probe.
  void set_time(Time time) { time_ = time; }

 private:
  [[nodiscard]] Time local_time() const override { return time_; }

  std::deque<std::string> scopes_;
  std::deque<std::string> names_;
  std::deque<Probe> probes_;
  Time time_{};
};

}  // namespace qedsim
