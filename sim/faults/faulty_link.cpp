#include "sim/faults/faulty_link.h"

namespace qedsim::sim {

using Order = FaultCalendar::Order;

FaultCalendar::FaultCalendar(const sc_core::sc_module_name& name, const KernelOptions& options)
    : Domain(name, nullptr, options) {
  add_inbound_delay(Time{1});
}

void FaultCalendar::post(Time time, Order order, u32 strand, std::function<void()> event) {
  events_.emplace(std::tuple(time, order, strand), std::move(event));
  expect(time);
}

Time FaultCalendar::run_until(Time horizon) {
  while (!events_.empty()) {
    if (const Time due = std::get<Time>(events_.begin()->first); due >= horizon) return due;
    events_.extract(events_.begin()).mapped()();
  }
  return kForever;
}

FaultyStrand::FaultyStrand(Strand& strand, FaultCalendar& calendar)
    : calendar_(calendar),
      number_(calendar.add_strand()),
      name_(fmt::format("{} > {}", strand.from(), strand.to())),
      delay_(strand.delay()),
      far_end_(strand.divert(*this)) {}

void FaultyStrand::add_rule(FaultTally& tally, u64 seed, const QpDirectories& directories,
                            Matcher::QpOwner owner) {
  // A link between two hosts of one group is found from both ends. Add the rule only once.
  if (!rules_.empty() && &rules_.back().picker.tally() == &tally) return;
  const Rule& rule = rules_.emplace_back(Rule{{tally, seed, name_},
                                              {tally.rule().match, directories, owner},
                                              {tally.rule().after.match, directories, owner}});
  needs_decoding_ = needs_decoding_ || !rule.match.matches_all() || !rule.trigger.matches_all();
}

void FaultyStrand::plan_outage(FaultTally& tally) {
  const Time at = *tally.rule().at;
  post(at, Order::kCut, [this, &tally, at] { fire_outage(tally, at); });
  reverse_->cut(tally, at);
}

void FaultyStrand::receive(wire::Frame frame, Time arrival) {
  const Time sent = arrival - delay_;
  post(sent, Order::kFrame,
       [this, sent, frame = std::move(frame)]() mutable { examine(std::move(frame), sent); });
}

/// Every rule counts every frame, so that one rule's action never changes what another picks.
void FaultyStrand::examine(wire::Frame frame, Time now) {
  const DecodedFrame decoded = needs_decoding_ ? decode_frame(frame.bytes()) : DecodedFrame{};
  if (!outages_.empty()) {
    // No rule picks a frame during an outage, but the frame still counts for `match.attempt`.
    for (Rule& rule : rules_) std::ignore = rule.match.matches(decoded);
    return deliver(std::move(frame), now);
  }
  Rule* winner = nullptr;
  for (Rule& rule : rules_) {
    const FaultRule& params = rule.picker.rule();
    const bool matches = rule.match.matches(decoded) && params.can_affect(frame.bytes()) &&
                         (!params.cuts_link() || params.is_selective());
    if (matches && rule.picker.is_active(now) && rule.picker.picks(now) && winner == nullptr) {
      winner = &rule;
    }
    if (rule.picker.awaits_trigger()) watch_for_trigger(rule, decoded, now);
  }
  if (winner == nullptr) return deliver(std::move(frame), now);
  fire(*winner, frame, now);
}

void FaultyStrand::watch_for_trigger(Rule& rule, const DecodedFrame& frame, Time now) {
  const FaultRule& params = rule.picker.rule();
  if (!rule.trigger.matches(frame) || now < *params.at) return;
  if (++rule.triggers_seen < (params.after.nth.has_value() ? *params.after.nth : 1)) return;

  FaultTally& tally = rule.picker.tally();
  rule.picker.activate(now);
  reverse_->activate_later(tally, now + delay_);
  if (params.cuts_link() && !params.is_selective()) {
    fire_outage(tally, now);
    reverse_->cut(tally, now + delay_);
  }
}

void FaultyStrand::activate_later(const FaultTally& tally, Time time) {
  post(time, Order::kActivate, [this, &tally, time] {
    for (Rule& rule : rules_) {
      if (&rule.picker.tally() == &tally && rule.picker.awaits_trigger())
        rule.picker.activate(time);
    }
  });
}

void FaultyStrand::fire(Rule& rule, const wire::Frame& frame, Time now) {
  FaultTally& tally = rule.picker.tally();
  const FaultTarget target = rule.picker.fire(frame, now);
  if (tally.may_log(LogLevel::kInfo)) {
    tally.log(LogLevel::kInfo, "{} on {}: {}", *tally.rule().action, name_,
              decode_frame(frame.bytes()).text);
  }
  if (target.marked) tally.count_mark(now);
  if (target.copies == 0) tally.count_drop(now);
  if (tally.rule().cuts_link()) {
    cut(tally, now);
    reverse_->cut(tally, now + delay_);
  }
  for (u32 copy = 0; copy < target.copies; ++copy) {
    // Each copy gets its own buffer, since a switch may ECN-mark one copy and not the other.
    const wire::Frame own = copy == 0 ? target.frame : Buffer::copy_of(target.frame.bytes());
    const Time due = now + target.delay;
    post(due, Order::kRelease, [this, own, due] { deliver(own, due); });
  }
}

void FaultyStrand::deliver(wire::Frame frame, Time now) {
  if (!outages_.empty()) return outages_.front()->count_drop(now);
  far_end_.receive(std::move(frame), now + delay_);
}

void FaultyStrand::fire_outage(FaultTally& tally, Time now) {
  tally.count_match(now);
  tally.count_firing(now, name_);
  tally.log(LogLevel::kInfo, "the link {} goes down", name_);
  cut(tally, now);
}

void FaultyStrand::cut(FaultTally& tally, Time from) {
  post(from, Order::kCut, [this, &tally, from] {
    if (outages_.empty()) far_end_.set_carrier(false, from + delay_);
    outages_.push_back(&tally);
  });
  if (!tally.rule().duration.has_value()) return;
  const Time until = from + *tally.rule().duration;
  post(until, Order::kRestore, [this, &tally, until] {
    outages_.erase(std::ranges::find(outages_, &tally));
    if (outages_.empty()) far_end_.set_carrier(true, until + delay_);
  });
}

}  // namespace qedsim::sim
