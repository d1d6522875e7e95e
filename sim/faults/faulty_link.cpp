#include "sim/faults/faulty_link.h"

namespace qedsim::sim {

using Order = FaultCalendar::Order;

FaultyStrand::FaultyStrand(Strand& strand, u32 index, FaultCalendar& calendar, Border& border)
    : calendar_(calendar),
      border_(border),
      index_(index),
      far_node_(strand.to().node),
      name_(fmt::format("{} > {}", strand.from().name, strand.to().name)),
      delay_(strand.delay()),
      far_end_(strand.divert(*this)) {}

void FaultyStrand::add_rule(FaultTally& tally, u64 seed, QpDirectories::View qps,
                            Matcher::QpOwner owner) {
  // A link between two hosts of one group is found from both ends. Add the rule only once.
  if (!rules_.empty() && &rules_.back().picker.tally() == &tally) return;
  const Rule& rule = rules_.emplace_back(Rule{{tally, seed, name_},
                                              {tally.rule().match, qps, owner},
                                              {tally.rule().after.match, qps, owner}});
  needs_decoding_ = needs_decoding_ || !rule.match.matches_all() || !rule.trigger.matches_all();
}

void FaultyStrand::plan_outage(FaultTally& tally) {
  const Time at = *tally.rule().at;
  post(at, Order::kCut, [this, &tally, at] { fire_outage(tally, at); });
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
  affect_reverse(ReverseEffect::Kind::kActivate, tally, now);
  if (params.cuts_link() && !params.is_selective()) {
    fire_outage(tally, now);
    affect_reverse(ReverseEffect::Kind::kCut, tally, now);
  }
}

void FaultyStrand::affect_reverse(ReverseEffect::Kind kind, const FaultTally& tally, Time now) {
  border_.send(far_node_, ReverseEffect{now + delay_, index_ ^ 1, tally.number(), kind});
}

void FaultyStrand::activate(const FaultTally& tally, Time from) {
  post(from, Order::kActivate, [this, &tally, from] {
    for (Rule& rule : rules_) {
      if (&rule.picker.tally() == &tally && rule.picker.awaits_trigger())
        rule.picker.activate(from);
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
    affect_reverse(ReverseEffect::Kind::kCut, tally, now);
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
