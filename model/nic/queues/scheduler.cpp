#include "model/nic/queues/scheduler.h"

namespace qedsim::nic {

Scheduler::Scheduler(const sc_core::sc_module_name& name, ClockDomain& domain, const Params& params,
                     u32 limiters)
    : Block(name, domain), params_(params), limiters_(limiters) {}

void Scheduler::step(Cycle /*now*/) {
  if (!window_freed.empty()) window_used_ = *window_used_ - window_freed.pop();
  if (!pauses.empty()) follow_pauses(pauses.pop());
  if (!releases.empty()) {
    const RateLimiter::Release release = releases.pop();
    limiters_[release.limiter].paced = release.paced;
    limiters_[release.limiter].held = false;
    requeue(release.limiter);
  }
  for (Engine& engine : engines) {
    if (!engine.reports.empty() && charges.has_credit()) take_report(engine.reports.pop());
  }

  if (ready_.empty() || !has_room()) return;
  Limiter& limiter = limiters_[ready_.front()];
  if ((limiter.waiting.front().priority & paused_) != 0) {
    set_aside_.push_back(limiter.waiting.pop());
    requeue(ready_.pop());
    return wake_next();
  }
  Output<Turn>& out = engines[limiter.waiting.front().icid % 2].turns;
  if (!out.has_credit()) return;

  ready_.drop_front();
  icid_ = limiter.waiting.pop().icid;
  // A paced limiter sends a packet at a time, so that its rate is even on the wire.
  out.push({*icid_, limiter.paced ? 0 : kTurnBytes});
  window_used_ = *window_used_ + kTurnBytes;
  ++outstanding_;
  ++turns_;
  if (!ready_.empty() && has_room()) wake_next();
}

std::vector<u8> Scheduler::awaited_limiters() const {
  std::vector<u8> awaited;
  for (std::size_t index = 0; index < limiters_.size(); ++index) {
    const Limiter& limiter = limiters_[index];
    if (limiter.held && limiter.paced && !limiter.waiting.empty()) {
      awaited.push_back(static_cast<u8>(index));
    }
  }
  return awaited;
}

void Scheduler::take_report(const TurnReport& report) {
  const u8 index = limiter_for(report.icid);
  Limiter& limiter = limiters_[index];
  if (report.wants_turn) limiter.waiting.push({report.icid, report.priority});
  if (report.started_fetch) ++outstanding_;
  if (report.ended_fetch) --outstanding_;

  if (report.ends_turn) {
    --outstanding_;
    window_used_ = *window_used_ - kTurnBytes + report.window_bytes;
    limiter.held = report.wire_bytes != 0;
    if (limiter.held) return charges.push({index, report.wire_bytes});
  }
  if (report.ends_turn || !limiter.engaged) requeue(index);
}

void Scheduler::follow_pauses(transport::Priorities paused) {
  paused_ = paused;
  for (const Candidate& candidate : std::exchange(set_aside_, {})) {
    if ((candidate.priority & paused) != 0) {
      set_aside_.push_back(candidate);
      continue;
    }
    const u8 index = limiter_for(candidate.icid);
    limiters_[index].waiting.push(candidate);
    if (!limiters_[index].engaged) requeue(index);
  }
}

u8 Scheduler::limiter_for(u16 icid) const {
  return static_cast<u8>(hsi::limiter_of(icid) & (limiters_.size() - 1));
}

void Scheduler::requeue(u8 index) {
  limiters_[index].engaged = !limiters_[index].waiting.empty();
  if (limiters_[index].engaged) ready_.push(index);
}

bool Scheduler::has_room() const {
  return *window_used_ + kTurnBytes <= *params_.window && outstanding_ < kMaxOutstanding;
}

/// Shows the first of the QPs that are next in line, that a pause holds, and that their rate holds.
void Scheduler::show_state(Fields& field) const {
  const auto show = [&](std::string_view scope, WaitsFor reason, const Candidate* first,
                        std::size_t count) {
    field.within(scope, [&] {
      show_wait(field, first != nullptr ? reason : WaitsFor::kNothing);
      show_qp(field, first != nullptr ? std::optional(first->icid) : std::nullopt);
      field("count", 32, count);
    });
  };
  std::size_t in_line = 0;
  for (u32 i = 0; i < ready_.size(); ++i) in_line += limiters_[ready_[i]].waiting.size();
  show("next", has_room() ? WaitsFor::kArbiter : WaitsFor::kWindow,
       ready_.empty() ? nullptr : &limiters_[ready_.front()].waiting.front(), in_line);
  show("paused", WaitsFor::kPause, set_aside_.empty() ? nullptr : &set_aside_.front(),
       set_aside_.size());

  const Candidate* limited = nullptr;
  std::size_t count = 0;
  for (std::size_t index = 0; index < limiters_.size(); ++index) {
    const Limiter& limiter = limiters_[index];
    if (!limiter.held || limiter.waiting.empty()) continue;
    if (limited == nullptr) limited = &limiter.waiting.front();
    count += limiter.waiting.size();
  }
  show("limited", WaitsFor::kRateLimit, limited, count);
}

}  // namespace qedsim::nic
