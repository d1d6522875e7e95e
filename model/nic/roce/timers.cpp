#include "model/nic/roce/timers.h"

namespace qedsim::nic {

void Timers::step(Cycle now) {
  if (!settings.empty()) {
    const Setting setting = settings.pop();
    stop(setting.icid);
    if (setting.due != kNever) {
      by_time_.emplace(setting.due, setting.icid);
      by_icid_[setting.icid] = setting.due;
    }
  }
  if (!by_time_.empty() && by_time_.begin()->first <= now) {
    if (!expiries.has_credit()) return;
    const u16 icid = by_time_.begin()->second;
    stop(icid);
    expiries.push({icid});
    ++counters_.expired;
  }
  if (!by_time_.empty()) wake_at(std::max(by_time_.begin()->first, now + 1));
}

void Timers::stop(u16 icid) {
  if (const auto running = by_icid_.extract(icid)) by_time_.erase({running.mapped(), icid});
}

}  // namespace qedsim::nic
