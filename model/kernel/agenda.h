// The agenda schedules alarms, which are the timers that wake domains and PCIe bridges.
//
// One SystemC event costs as much as several steps of a block, and a packet needs three or more
// events. So all alarms share one SystemC process. Within `run_for`, that process rings successive
// alarms without advancing SystemC time, until other SystemC activity is due. The order of events
// is the same as if SystemC time had advanced.
#pragma once

#include <systemc>

#include "hal/base/units.h"

namespace qedsim {

// SystemC's time resolution must be its default of 1 ps.
inline Time from_systemc(const sc_core::sc_time& time) {
  return Time{static_cast<i64>(time.value())};
}
inline Time systemc_now() { return from_systemc(sc_core::sc_time_stamp()); }
inline sc_core::sc_time to_systemc(Time time) {
  return sc_core::sc_time::from_value(static_cast<u64>(time.count()));
}

/// A timer that rings in the first delta cycle of its time. Alarms that are set to the same time
/// ring in the order of their construction.
class Alarm {
 public:
  Alarm();
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;
  virtual ~Alarm();

 protected:
  /// Sets the alarm to `time`, which must be earlier than its current setting and not in the past.
  /// Do not call this from the alarm's own `ring`.
  void ring_at(Time time) const;

 private:
  friend class Agenda;

  /// Returns when to ring again, or `kForever`.
  virtual Time ring(Time now) = 0;

  u32 number_;
};

namespace agenda {

/// Returns the time of the alarm that is ringing, or SystemC time if none is.
Time now();

/// Notifies a SystemC event at `time`. Code that runs from an alarm must use this function, so that
/// the agenda does not run past the event.
void notify_at(sc_core::sc_event& event, Time time);

/// Like `sc_start`, but lets alarms ring ahead of SystemC time.
void run_for(Time duration);
/// Declares that input from other ranks may arrive from `time` on, without further notice.
void expect_input_from(Time time);
/// No domain may run ahead to that time.
Time input_horizon();
/// Like `sc_pause`, for a simulation that was started with `run_for`.
void pause();

}  // namespace agenda
}  // namespace qedsim
