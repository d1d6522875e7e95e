#include "model/nic/roce/timers.h"

namespace qedsim::nic {

void Timers::step(Cycle now) {
  if (!settings.empty()) {
    const auto [icid, due] = settings.pop();
    set(icid, due);
  }
  if (deadlines_.next() <= now) {
    if (!expiries.has_credit()) return;
    expiries.push({deadlines_.next_key()});
    set(deadlines_.next_key(), kNever);
    ++counters_.expired;
  }
  wake_at(deadlines_.take_alarm(now));
}

}  // namespace qedsim::nic
