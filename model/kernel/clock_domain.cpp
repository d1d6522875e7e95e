#include "model/kernel/clock_domain.h"

#include <stdexcept>

#include "model/kernel/domain_waves.h"

namespace qedsim {

ClockDomain::ClockDomain(const sc_core::sc_module_name& name, Component* parent,
                         const KernelOptions& options, const CoreClock& clock)
    : Domain(name, parent, options),
      clock_(clock),
      shuffle_(options.shuffle_seed.value_or(0), path()) {}

Time ClockDomain::run_until(Time horizon) {
  const Cycle end = horizon == kForever ? kNever : clock_.cycle_at(horizon);
  const auto each_due_cycle = [&](auto step) {
    Cycle next = calendar_.next();
    for (; next < end; next = calendar_.next()) {
      now_ = next;
      step(calendar_.take(next), next);
    }
    return next;
  };
  const auto plainly = [this](Calendar::Blocks due, Cycle now) {
    for (; due != 0; due &= due - 1) {
      blocks_[static_cast<u32>(std::countr_zero(due))]->run_itself(now);
    }
  };
  const auto with_options = [this](Calendar::Blocks due, Cycle /*now*/) { step_with_options(due); };

  // Two loops, so that a plain run does not test for the options on every cycle.
  const bool is_plain =
      !options().step_every_cycle && !options().shuffle_seed && waves_ == nullptr && !has_stand_in_;
  const Cycle next = is_plain ? each_due_cycle(plainly) : each_due_cycle(with_options);
  return next == kNever ? kForever : clock_.time_of(next);
}

[[gnu::noinline]] void ClockDomain::step_with_options(Calendar::Blocks due) {
  if (options().step_every_cycle) {
    calendar_.add_next(low_bits(block_count_));
  }
  const Calendar::Blocks stepped = due;
  if (waves_ != nullptr) waves_->begin_cycle(now_, stepped);
  while (due != 0) {
    Calendar::Blocks rest = due;
    const auto choices = static_cast<u64>(std::popcount(due));
    for (u64 skip = options().shuffle_seed ? shuffle_.below(choices) : 0; skip > 0; --skip) {
      rest &= rest - 1;
    }
    Block& block = *blocks_[static_cast<u32>(std::countr_zero(rest))];
    due &= ~block.bit_;
    block.run(now_);
  }
  if (waves_ != nullptr) waves_->end_cycle(now_, stepped);
}

Block::Block(const sc_core::sc_module_name& name, ClockDomain& domain)
    : BlockCore(domain, Calendar::Blocks{1} << domain.block_count_ % Calendar::kMaxBlocks),
      sc_module(name),
      Component(&domain, basename()) {
  if (domain.block_count_ == Calendar::kMaxBlocks) {
    throw std::length_error("a clock domain holds at most 64 blocks");
  }
  domain.blocks_[domain.block_count_++] = this;
  wake_at(0);
}

[[gnu::noinline]] void Block::wake_at(Cycle cycle) {
  if (std::exchange(last_asked_, cycle) != cycle) domain_.calendar_.add(cycle, bit_);
}

std::vector<std::pair<std::string_view, Time>> Block::waiting_tokens() const {
  std::vector<std::pair<std::string_view, Time>> waiting;
  for (const InputState* input : std::span(inputs_).first(input_count_)) {
    if (input->front_due_ == kNever) continue;
    waiting.emplace_back(input->name(), clock().time_of(input->front_due_));
  }
  return waiting;
}

u32 Block::add_input(InputState& input) {
  if (input_count_ == kMaxInputs) throw std::length_error("a block has at most 32 inputs");
  inputs_[input_count_] = &input;
  return 1U << input_count_++;
}

}  // namespace qedsim
