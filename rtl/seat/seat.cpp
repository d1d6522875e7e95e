#include "rtl/seat/seat.h"

#include "rtl/pins/model_core.h"

namespace qedsim::rtl {
namespace {

/// No run lasts this long, and a much later cycle would overflow a time in picoseconds.
constexpr Cycle kHorizon = Cycle{1} << 48;

}  // namespace

Seat::Seat(Block& block, const BlockKind& kind, std::unique_ptr<Core> core)
    : StandIn(block),
      path_(block.path()),
      pinout_(kind.pinout),
      core_(std::move(core)),
      adapters_(kind.adapters(block)),
      levels_(pinout_.words),
      transfers_(pinout_.streams.size()) {
  for (const CountPin& count : pinout_.counts) {
    counts_.push_back({&counter_of(block, count), count.pin.word});
  }
}

void Seat::step(Cycle now) {
  if (failure_) return;
  try {
    wake_at(run_cycle(now));
  } catch (const BlockFailure& failure) {
    failure_ = {now, clock().time_of(now), failure.what()};
  }
}

Cycle Seat::run_cycle(Cycle now) {
  if (sleep) sleep->probe_until(now);
  levels_[Pinout::kNow] = now;
  for (const auto& adapter : adapters_) adapter->present(levels_);
  core_->clock(levels_);
  ++cycles_;

  const bool is_watched = waves && waves->is_watched();
  if (is_watched) {
    const Time edge = clock().time_of(now);
    waves->show(edge);
    waves->show_pulse(0, edge, edge + clock().time_of(1) / 2);
  }
  if (vectors) vectors->record(levels_);
  const Cycle model_due = lockstep ? lockstep->follow(levels_) : kNever;
  if (rules) rules(levels_);
  if (sleep) sleep->follow(levels_);

  bool is_busy = levels_[Pinout::kIdle] == 0;
  for (std::size_t i = 0; i < adapters_.size(); ++i) {
    if (!pinout_.streams[i].moves(levels_)) continue;
    adapters_[i]->transfer(levels_);
    ++transfers_[i];
    is_busy = true;
  }
  for (const auto& [counter, word] : counts_) {
    if (levels_[word] != 0) *counter += levels_[word];
  }
  if (is_busy) return now + 1;
  if (is_watched) waves->show_asleep(clock().time_of(now + 1));
  // If the deadline has already passed, the block is stalled by back-pressure. A credit will wake
  // it, so the deadline is ignored.
  const Cycle deadline = levels_[Pinout::kDeadline];
  return std::min(model_due, deadline > now && deadline < kHorizon ? deadline : kNever);
}

void Seat::finish(Time end) {
  if (vectors) vectors->close();
  if (failure_) return;
  const Cycle last = end == kForever ? kNever : clock().cycle_at(end);
  try {
    if (sleep) sleep->probe_until(last);
    if (lockstep) lockstep->finish(last);
  } catch (const BlockFailure& failure) {
    failure_ = {levels_[Pinout::kNow], clock().time_of(levels_[Pinout::kNow]), failure.what()};
  }
}

}  // namespace qedsim::rtl
