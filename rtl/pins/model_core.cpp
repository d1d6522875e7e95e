#include "rtl/pins/model_core.h"

namespace qedsim::rtl {

ModelCore::ModelCore(const Pinout& pinout, const CoreClock& clock, const Make& make)
    : pinout_(pinout),
      domain_(sc_core::sc_gen_unique_name("_domain"), clock),
      block_(make(sc_core::sc_gen_unique_name("_block"), domain_)) {
  for (const CountPin& count : pinout.counts) {
    tallies_.push_back({&counter_of(*block_, count), count.pin.word});
  }
}

void ModelCore::clock(Levels& levels) {
  // A testbench that needs no timers may leave `now_i` at 0.
  const Cycle now = std::max(levels[Pinout::kNow], earliest_);
  earliest_ = now + 1;

  domain_.approach(now);
  for (const auto& neighbour : neighbours_) neighbour->before(levels);
  const Cycle next = domain_.step(*block_);
  for (const auto& neighbour : neighbours_) neighbour->after(levels);

  for (Tally& tally : tallies_) {
    const u64 total = **tally.counter;
    levels[tally.word] = total - std::exchange(tally.shown, total);
  }
  levels[Pinout::kIdle] = next > now + 1 && !pinout_.anything_moves(levels) ? 1 : 0;
  levels[Pinout::kDeadline] = next;
}

Counter& counter_of(const Component& block, const CountPin& count) {
  const auto counter = std::ranges::find(block.counters(), count.counter, &Counter::name);
  if (counter == block.counters().end()) throw std::logic_error("no counter " + count.counter);
  return **counter;
}

}  // namespace qedsim::rtl
