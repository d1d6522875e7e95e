#include "model/kernel/domain.h"

namespace qedsim {

Domain::Domain(const sc_core::sc_module_name& name, Component* parent, const KernelOptions& options)
    : sc_module(name), Component(parent, basename()), options_(options) {
  ring_at(scheduled_);
}

void Domain::add_inbound_delay(Time delay) {
  shortest_delay_ = std::min(shortest_delay_, delay);
  longest_delay_ = std::max(longest_delay_, delay);
}

void Domain::sample_at(SampleTimes times, std::function<bool(Time)> sampler) {
  sampler_ = std::move(sampler);
  sample_after_ = std::move(times);
  next_sample_ = sample_after_(Time{});
}

void Domain::sample_every(Time interval, std::function<bool(Time)> sampler) {
  sample_at([interval](Time time) { return time - time % interval + interval; },
            std::move(sampler));
}

void Domain::sample_until(Time time) {
  while (next_sample_ <= time) {
    next_sample_ = sample_after_(sampler_(next_sample_) ? next_sample_ : time);
  }
}

Time Domain::ring(Time now) {
  const Time reach = options_.run_ahead ? shortest_delay_ : Time{1};
  const Time horizon = now + std::min(reach, std::min(end_, agenda::input_horizon()) - now);
  if (next_sample_ != kForever) [[unlikely]] {
    for (sample_until(now); next_sample_ < horizon; sample_until(next_sample_)) {
      run_until(next_sample_);
    }
  }
  scheduled_ = run_until(horizon);
  return scheduled_ < end_ ? scheduled_ : kForever;
}

void Domain::schedule(Time time) {
  scheduled_ = time;
  if (time < end_) ring_at(time);
}

}  // namespace qedsim
