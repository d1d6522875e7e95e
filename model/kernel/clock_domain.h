// Blocks, and the clock domain that steps them.
#pragma once

#include "hal/base/random.h"
#include "model/kernel/calendar.h"
#include "model/kernel/domain.h"

namespace qedsim {

class Block;
class InputState;
class StandIn;

/// A domain of blocks on the core clock. Cycles in which no block is due cost nothing to simulate.
class ClockDomain : public Domain {
 public:
  ClockDomain(const sc_core::sc_module_name& name, Component* parent, const KernelOptions& options);

  [[nodiscard]] Time local_time() const override { return core_clock::time_of(now_); }

 private:
  friend class Block;
  friend class InputState;
  friend class ManualDomain;

  Time run_until(Time horizon) override;
  void step_with_test_options(Calendar::Blocks due);

  Random shuffle_;
  std::vector<Block*> blocks_;
  Cycle now_ = 0;
  Calendar calendar_;
};

/// A piece of hardware that acts on clock edges and sleeps between them.
///
/// A block is stepped when a token becomes visible at an input, when a credit that it lacked
/// returns, on any cycle that it has requested, and on the cycle after it pushed or popped a token
/// while other tokens were waiting. It may also be stepped on other cycles, and such extra steps
/// must not change its behaviour.
class Block : public sc_core::sc_module, public Component {
 public:
  Block(const sc_core::sc_module_name& name, ClockDomain& domain);

  /// Returns the name of each input that holds tokens, and the time at which its first token is
  /// due.
  [[nodiscard]] std::vector<std::pair<std::string_view, Time>> waiting_tokens() const;

 protected:
  virtual void step(Cycle now) = 0;

  [[nodiscard]] Cycle now() const { return domain_.now_; }

  /// Requests a step at `cycle`, which must be in the future or `kNever`.
  [[gnu::always_inline]] void wake_at(Cycle cycle) {
    if (std::exchange(last_asked_, cycle) != cycle) domain_.calendar_.add(cycle, bit_);
  }
  void wake_next() { domain_.calendar_.add_next(bit_); }

  /// Given a mask of `InputState::bit()` values, returns the bits of the inputs that have a visible
  /// token. Inputs get their bits, lowest first, in the order of their construction.
  [[nodiscard]] u32 waiting_among(u32 inputs) const;
  [[nodiscard]] bool has_waiting(u32 inputs) const { return waiting_among(inputs) != 0; }
  /// Call this at the end of a step, so that tokens that are still waiting do not cause a step on
  /// the next cycle.
  void let_tokens_wait() { moved_token_ = false; }

 private:
  friend class ClockDomain;
  friend class ManualDomain;
  friend class StandIn;
  friend class InputState;
  template <class>
  friend class Output;
  template <class>
  friend class Inbox;

  static constexpr u32 kMaxInputs = 32;

  void run(Cycle now);

  /// Returns the new input's bit.
  u32 add_input(InputState& input);

  void wake_from_outside(Cycle cycle) {
    wake_at(cycle);
    domain_.expect(core_clock::time_of(cycle));
  }

  ClockDomain& domain_;
  StandIn* stand_in_ = nullptr;
  Calendar::Blocks bit_;
  Cycle last_asked_ = kNever;
  u32 occupied_inputs_ = 0;  ///< The mask of inputs that hold tokens, visible or not.
  u32 input_count_ = 0;
  bool moved_token_ = false;
  std::array<InputState*, kMaxInputs> inputs_{};
};

/// The part of an `Input` that does not depend on the token type. In waveforms it pulses when a
/// token is taken.
class InputState : public Signal {
 public:
  InputState(Block* owner, std::string_view name)
      : Signal(owner, name, "A token is taken from this port", 1),
        now_(owner->domain_.now_),
        owner_(*owner),
        bit_(owner->add_input(*this)) {}

  [[nodiscard]] u32 bit() const { return bit_; }
  [[nodiscard]] bool empty() const { return front_due_ > now_; }

 protected:
  ~InputState() = default;

  /// Called when the front token has been taken and the queue is empty.
  void mark_empty() {
    front_due_ = kNever;
    owner_.occupied_inputs_ &= ~bit_;
  }

  /// Called when the front token has been taken and the next token becomes visible at `due`.
  void advance_front(Cycle due) {
    front_due_ = due;
    if (due > now_) owner_.wake_at(due);
  }

  [[gnu::always_inline]] void count_taken() {
    const Cycle now = now_;
    taken_at_last_ = (std::exchange(last_taken_, now) == now ? taken_at_last_ : 0) + 1;
    if (waiting_sender_ != nullptr) std::exchange(waiting_sender_, nullptr)->wake_next();
    owner_.moved_token_ = true;
    pulse();
  }

 private:
  friend class Block;
  template <class>
  friend class Output;

  void accept_sender(const Block& sender, bool output_is_connected);

  /// Called when a token enters the empty queue. Returns the receiving block, which the caller must
  /// wake at `due`.
  Block& set_front_due(Cycle due) {
    front_due_ = due;
    owner_.occupied_inputs_ |= bit_;
    return owner_;
  }

  [[nodiscard]] u32 credits_in_flight() const { return last_taken_ == now_ ? taken_at_last_ : 0; }

  Cycle front_due_ = kNever;
  const Cycle& now_;
  Block& owner_;
  u32 bit_;
  u32 taken_at_last_ = 0;
  Cycle last_taken_ = kNever;
  Block* waiting_sender_ = nullptr;
  bool has_sender_ = false;
};

/// Replaces a block for the rest of the run: the stand-in is stepped instead, and drives the
/// block's ports.
class StandIn {
 public:
  explicit StandIn(Block& block) : block_(block) { block.stand_in_ = this; }
  StandIn(const StandIn&) = delete;
  StandIn& operator=(const StandIn&) = delete;
  virtual ~StandIn() = default;

  virtual void step(Cycle now) = 0;

 protected:
  void wake_at(Cycle cycle) { block_.wake_at(cycle); }

 private:
  Block& block_;
};

[[gnu::always_inline]] inline u32 Block::waiting_among(u32 inputs) const {
  u32 waiting = 0;
  for (inputs &= occupied_inputs_; inputs != 0; inputs &= inputs - 1) {
    const InputState& input = *inputs_[static_cast<u32>(std::countr_zero(inputs))];
    waiting |= input.front_due_ <= now() ? input.bit_ : 0;
  }
  return waiting;
}

[[gnu::always_inline]] inline void Block::run(Cycle now) {
  if (stand_in_ != nullptr) [[unlikely]]
    return stand_in_->step(now);
  moved_token_ = false;
  step(now);
  if (moved_token_ && has_waiting(occupied_inputs_)) wake_next();
}

}  // namespace qedsim
