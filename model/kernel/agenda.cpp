#include "model/kernel/agenda.h"

#include "hal/base/pooled.h"
#include "model/kernel/tournament.h"

namespace qedsim {

class Agenda {
 public:
  /// The agenda is never destroyed, since SystemC keeps its process until the program exits.
  static Agenda& instance() {
    static Agenda& agenda = *new Agenda;
    return agenda;
  }

  u32 add(Alarm& alarm) {
    alarms_.push_back(&alarm);
    return times_.add();
  }
  void remove(u32 number) { times_.set(number, kForever); }

  void set(u32 number, Time time) {
    times_.set(number, time);
    if (!is_ringing) due_.notify(to_systemc(time - systemc_now()));
  }

  static inline bool is_ringing = false;
  static inline Time ringing_at{};
  /// The end of the current `run_for`. Alarms before this time may ring ahead of SystemC time.
  static inline Time run_end{};
  /// While alarms are ringing: the latest time at which one may ring before SystemC resumes.
  static inline Time last_instant{};
  static inline Time input_horizon = kForever;

 private:
  /// With fewer, finding the next alarm early costs more than its cache misses do.
  static constexpr std::size_t kAlarmsThatStayCached = 128;

  Agenda() {
    sc_core::sc_spawn_options options;
    options.spawn_method();
    options.set_sensitivity(&due_);
    sc_core::sc_spawn([this] { ring_alarms(); }, "_agenda", &options);
  }

  void ring_alarms() {
    struct Ringing {
      Ringing() { is_ringing = true; }
      ~Ringing() { is_ringing = false; }
    } const ringing;

    const Time start = systemc_now();
    last_instant = run_end > start ? std::max(start, first_interruption(start) - Time{1}) : start;
    while (times_.earliest().time <= last_instant) {
      const auto [time, number] = times_.earliest();
      ringing_at = time;
      if (alarms_.size() > kAlarmsThatStayCached) prefetch(alarms_[times_.runner_up().place]);
      times_.set(number, alarms_[number]->ring(time));
    }
    const Time next = times_.earliest().time;
    if (next != kForever) due_.notify(to_systemc(next - start));
  }

  /// Has the CPU fetch an alarm that will probably ring next, with the first members of its owner.
  static void prefetch(const Alarm* alarm) {
    for (std::size_t line = 0; line < 5; ++line) {
      __builtin_prefetch(reinterpret_cast<const char*>(alarm) + line * kCacheLineBytes);
    }
  }

  /// Returns `run_end` or the time of SystemC's next pending activity, whichever is earlier.
  static Time first_interruption(Time now) {
    const sc_core::sc_time quiet = sc_core::sc_time_to_pending_activity();
    return now + from_systemc(std::min(to_systemc(run_end - now), quiet));
  }

  sc_core::sc_event due_;
  std::vector<Alarm*> alarms_;
  Tournament times_;
};

Alarm::Alarm() : number_(Agenda::instance().add(*this)) {}

Alarm::~Alarm() { Agenda::instance().remove(number_); }

void Alarm::ring_at(Time time) const { Agenda::instance().set(number_, time); }

namespace agenda {

Time now() { return Agenda::is_ringing ? Agenda::ringing_at : systemc_now(); }

void notify_at(sc_core::sc_event& event, Time time) {
  event.notify(to_systemc(time - systemc_now()));
  Agenda::last_instant = std::min(Agenda::last_instant, time);
}

void run_for(Time duration) {
  Agenda::run_end = systemc_now() + duration;
  sc_core::sc_start(to_systemc(duration));
  Agenda::run_end = {};
}

void expect_input_from(Time time) { Agenda::input_horizon = time; }

Time input_horizon() { return Agenda::input_horizon; }

void pause() {
  Agenda::run_end = {};
  sc_core::sc_pause();
}

}  // namespace agenda
}  // namespace qedsim
